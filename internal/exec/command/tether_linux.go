package command

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// tether returns the ends of a pipe that has the kernel kill a process group when either is closed,
// as they are however this process ends. If that cannot be had, only the group's leader dies with it.
func tether(group int) []*os.File {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil {
		return nil
	}
	files := []*os.File{os.NewFile(uintptr(ends[0]), "tether"), os.NewFile(uintptr(ends[1]), "tether")}
	for _, end := range ends {
		for _, setting := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			if _, err := unix.FcntlInt(uintptr(end), setting[0], setting[1]); err != nil {
				return files
			}
		}
	}
	return files
}
