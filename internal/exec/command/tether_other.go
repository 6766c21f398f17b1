//go:build unix && !linux

package command

import (
	"os"
	"syscall"
)

func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func tether(int) []*os.File { return nil }
