//go:build unix

package command

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A group is a program and the processes that it starts.
type group struct {
	// id is 0 once the group has been killed.
	id     int
	tether []*os.File
}

// startGroup puts the program out of reach of the terminal's Ctrl-C, which would make a cancel look like its failure.
func startGroup(cmd *exec.Cmd) (*group, error) {
	cmd.SysProcAttr = attributes()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &group{cmd.Process.Pid, tether(cmd.Process.Pid)}, nil
}

func (g *group) kill() {
	if g.id != 0 {
		_ = syscall.Kill(-g.id, syscall.SIGKILL) // Usually none is left.
		closeAll(g.tether...)
		g.id = 0
	}
}

func interrupt(pipe *os.File) { _ = pipe.SetReadDeadline(time.Unix(1, 0)) } // A closed pipe has no reader to stop.

// A remainder reads what is in an interrupted pipe, and does not wait for more.
type remainder struct{ pipe *os.File }

func (r remainder) Read(b []byte) (n int, err error) {
	raw, err := r.pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	if closed := raw.Control(func(fd uintptr) { n, err = syscall.Read(int(fd), b) }); closed != nil || n == 0 || errors.Is(err, syscall.EAGAIN) {
		return 0, cmp.Or(closed, io.EOF)
	}
	return max(n, 0), err
}
