//go:build !unix

package command

import (
	"io"
	"os"
	"os/exec"
)

// A group is the program alone.
type group struct{ cmd *exec.Cmd }

func startGroup(cmd *exec.Cmd) (*group, error) { return &group{cmd}, cmd.Start() }

func (g *group) kill() { _ = g.cmd.Process.Kill() } // Usually it has ended.

// interrupt closes the pipe, since it has no deadlines.
func interrupt(pipe *os.File) { closeAll(pipe) }

type remainder struct{ *os.File }

func (remainder) Read([]byte) (int, error) { return 0, io.EOF }
