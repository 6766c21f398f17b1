//go:build !unix

package spark

import (
	"errors"
	"os"
	"os/exec"
)

func inherit(descriptor int) *os.File { return os.NewFile(uintptr(descriptor), "executor") }

// startDetached refuses, since spark-submit is a batch file here, whose arguments would pass through a shell.
func startDetached(*exec.Cmd) (kill func(), err error) {
	return nil, errors.New("a Spark job can be submitted from Linux, macOS or WSL, but not from this system")
}
