// Package command runs a program as a filter of lines.
//
// A goroutine serves each of the program's three pipes, and the caller's goroutine
// takes its output whenever it would wait to give input. So neither can block the other.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"
)

const (
	blockSize = 64 << 10
	// Memory is what a run's buffers take, but for a line that is longer than a block.
	Memory = 6 * blockSize
	// longestLine is by how much a line of output may be longer than any that the program was given.
	longestLine = 64 << 20
	// patience is for how long the processes that a program has left behind may go on once its result is known.
	// One may be passing on its standard error.
	patience = time.Second
)

// A Run is one run of a program. It is for one goroutine, and must be closed.
type Run struct {
	// Stderr is complete once [Run.Finish] has returned.
	Stderr Stderr
	// LeftBehind reports that processes which held standard error after the program's end had to be killed.
	LeftBehind bool

	ctx    context.Context
	lines  splitter
	unsent []byte
	// stopped is set when no more output is wanted.
	stopped bool

	group                 *group
	stdin, stdout, stderr *os.File
	goroutines            sync.WaitGroup
	input                 chan []byte
	// Each of these is set to nil once it has given its last.
	output      chan string
	stderrEnded chan struct{}
	exited      chan error
	// overdue is set once the program has failed, or has exited and its output has ended.
	overdue <-chan time.Time
	// status is how the program ended, and readErr why its output did, if not at its end.
	status, readErr error
}

// Start starts a program, with no shell. The run's methods pass each line of its output to yield, until that returns false.
func Start(ctx context.Context, program string, args []string, yield func(line string) bool) (*Run, error) {
	r := &Run{ctx: ctx, lines: splitter{yield: yield, longest: longestLine}}
	input, output, stderrEnded, exited := make(chan []byte), make(chan string), make(chan struct{}), make(chan error, 1)
	started := make(chan error)
	r.goroutines.Go(func() {
		// Linux kills the program when the thread that started it ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		cmd := exec.Command(program, args...)
		err := r.start(cmd)
		started <- err
		if err == nil {
			exited <- cmd.Wait()
		}
	})
	if err := <-started; err != nil {
		closeAll(r.stdin, r.stdout, r.stderr)
		return nil, err
	}
	r.input, r.output, r.stderrEnded, r.exited = input, output, stderrEnded, exited
	r.goroutines.Go(func() {
		defer closeAll(r.stdin)
		var err error
		for block := range input {
			if err == nil { // A program need not read all of its input.
				_, err = r.stdin.Write(block)
			}
		}
	})
	r.goroutines.Go(func() {
		defer close(output)
		r.readErr = readBlocks(r.stdout, func(block string) { output <- block })
	})
	r.goroutines.Go(func() {
		defer close(stderrEnded)
		_ = readBlocks(r.stderr, r.Stderr.add) // What was read will do.
		r.Stderr.add("\n")
	})
	return r, nil
}

func (r *Run) start(cmd *exec.Cmd) error {
	stdin, toStdin, inErr := os.Pipe()
	fromStdout, stdout, outErr := os.Pipe()
	fromStderr, stderr, errErr := os.Pipe()
	defer closeAll(stdin, stdout, stderr)
	r.stdin, r.stdout, r.stderr = toStdin, fromStdout, fromStderr
	err := errors.Join(inErr, outErr, errErr)
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
		r.group, err = startGroup(cmd)
	}
	return err
}

func closeAll(pipes ...*os.File) {
	for _, pipe := range pipes {
		_ = pipe.Close() // It may be nil, or closed already.
	}
}

// readBlocks reads a pipe to its end, or, once it has been interrupted, until it is empty.
func readBlocks(pipe *os.File, take func(block string)) error {
	const largestPipe = 1 << 20
	buffer := make([]byte, blockSize)
	for from := io.Reader(pipe); ; {
		n, err := from.Read(buffer)
		if n > 0 {
			take(string(buffer[:n]))
		}
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			from = io.LimitReader(remainder{pipe}, largestPipe)
		case errors.Is(err, io.EOF) || errors.Is(err, os.ErrClosed):
			return nil
		case err != nil:
			return err
		}
	}
}

// Write gives the program a line, which must hold no line break, and reports whether to go on.
func (r *Run) Write(line []byte) bool {
	if len(r.unsent)+len(line) >= cap(r.unsent) {
		r.send()
		r.unsent = make([]byte, 0, max(blockSize, len(line)+1))
	}
	r.lines.longest = max(r.lines.longest, longestLine+len(line))
	r.unsent = append(append(r.unsent, line...), '\n')
	return !r.stopped
}

func (r *Run) send() {
	for len(r.unsent) > 0 && r.running() {
		r.wait(r.input)
	}
}

func (r *Run) running() bool {
	return !r.stopped && (r.exited != nil || r.output != nil || r.stderrEnded != nil)
}

// wait handles one event. Input is nil if there is nothing more to send.
func (r *Run) wait(input chan<- []byte) {
	if r.overdue == nil && r.exited == nil && (r.status != nil || r.output == nil) {
		r.overdue = time.After(patience)
	}
	select {
	case input <- r.unsent:
		r.unsent = nil
	case block, more := <-r.output:
		if more {
			r.stopped = !r.lines.add(block)
		} else {
			r.output = nil
		}
	case <-r.stderrEnded:
		r.stderrEnded = nil
	case r.status = <-r.exited:
		r.exited = nil
	case <-r.overdue:
		r.LeftBehind = true
		r.group.kill()
		interrupt(r.stdout) // A process may have left the group.
		interrupt(r.stderr)
	case <-r.ctx.Done():
		r.stopped = true
	}
}

// Finish ends the program's input, and passes on the rest of its output. It reports whether all of that was wanted.
func (r *Run) Finish() (whole bool, _ error) {
	r.send()
	close(r.input)
	r.input = nil
	for r.running() {
		r.wait(nil)
	}
	switch {
	case r.lines.overlong:
		return false, fmt.Errorf("a line of its output is longer than %d MiB: have it write shorter ones", r.lines.longest>>20)
	case r.stopped:
		return false, nil
	case r.status != nil && r.Stderr.Tail() != "":
		return false, fmt.Errorf("%w; the end of its standard error:\n\t%s", r.status, strings.ReplaceAll(r.Stderr.Tail(), "\n", "\n\t"))
	case r.status != nil || r.readErr != nil:
		return false, errors.Join(r.status, r.readErr)
	}
	return r.lines.end(), nil
}

// Close kills whatever is left of the program and of the processes that it started.
func (r *Run) Close() {
	r.group.kill()
	closeAll(r.stdin, r.stdout, r.stderr)
	if r.input != nil {
		close(r.input)
	}
	for more := r.output != nil; more; {
		_, more = <-r.output
	}
	r.goroutines.Wait()
}
