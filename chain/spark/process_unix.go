//go:build unix

package spark

import (
	"os"
	"os/exec"
	"syscall"
)

// inherit returns a file that the parent left open, and keeps it from this process's children.
func inherit(descriptor int) *os.File {
	syscall.CloseOnExec(descriptor)
	return os.NewFile(uintptr(descriptor), "executor")
}

// startDetached starts a command out of reach of the terminal's Ctrl-C, so that it
// ends in good order after this process has. Kill ends it with its children.
func startDetached(cmd *exec.Cmd) (kill func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }, cmd.Start()
}
