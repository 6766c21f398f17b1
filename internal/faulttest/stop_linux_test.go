package faulttest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

// interrupt runs a moment's job, and calls stop, which must end ctx, when the
// moment has come. It returns the job's error, and the processor time that the
// job then took, which unlike the time on the clock does not grow on a busy machine.
func (m moment) interrupt(ctx context.Context, w sandbox, stop func()) (time.Duration, error) {
	var stoppedAt time.Duration
	p := &probe{sandbox: w, ctx: ctx, ended: make(chan struct{})}
	p.stop = sync.OnceFunc(func() { stoppedAt = processorTime(); stop(); <-ctx.Done() })
	job, jobCtx := m.records(p).Then(io.TextOutput[int, int](w.path("out/result"))), ctx
	// A hook hides a pipe's descriptor, which changes how the pipe is read.
	if p.onFile != nil {
		jobCtx = vfs.WithHook(ctx, p.onFile)
	}
	_, err := job.Execute(jobCtx, append(m.options, chain.TempDir(w.path("tmp")), chain.Overwrite())...)
	close(p.ended)
	if ctx.Err() == nil {
		return 0, errors.Join(errors.New("the moment never came"), err)
	}
	p.watchers.Wait()
	if p.lateReads.Load() > 50 {
		return 0, fmt.Errorf("%d reads of spills came after the stop", p.lateReads.Load())
	}
	return processorTime() - stoppedAt, err
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	lo.Must0(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

var earlierResult = tree{"result/": "", "result/_SUCCESS": "", "result/part-m-00000": "earlier\n"}

func TestACancelStopsAJobWhereverItIs(t *testing.T) {
	for name, m := range moments {
		t.Run(name, func(t *testing.T) {
			w, cause := newSandbox(t), errors.New("no longer wanted")
			w.put("out", earlierResult)
			ctx, cancel := context.WithCancelCause(t.Context())
			defer time.AfterFunc(hangTimeout, func() { panic(name + ": the job hangs") }).Stop()

			took, err := m.interrupt(ctx, w, func() { cancel(cause) })

			require.ErrorIs(t, err, context.Canceled)
			require.ErrorIs(t, err, cause)
			require.Less(t, took, time.Second)
			require.Equal(t, earlierResult, w.files("out"))
			w.requireNothingHeld(t)
			t.Logf("stopped after %v of processor time", took)
		})
	}
}

// signalledProgram is sent a signal at a moment, and prints how long it then worked.
func signalledProgram(ctx context.Context, w sandbox, argument string) error {
	signal, name, _ := strings.Cut(argument, " ")
	signals := map[string]syscall.Signal{"SIGINT": syscall.SIGINT, "SIGTERM": syscall.SIGTERM}
	took, err := moments[name].interrupt(ctx, w, func() { lo.Must0(syscall.Kill(os.Getpid(), signals[signal])) })
	if errors.Is(err, context.Canceled) {
		fmt.Print(took)
	}
	return err
}

func TestASignalStopsAProgramWhereverItIs(t *testing.T) {
	for name := range moments {
		for _, signal := range []string{"SIGINT", "SIGTERM"} {
			t.Run(signal+" in "+name, func(t *testing.T) {
				w := newSandbox(t)
				w.put("out", earlierResult)
				program := newChild(t, "signalled", w, signal+" "+name)

				printed, err := program.Output()

				require.Error(t, err)
				took, err := time.ParseDuration(string(printed))
				require.NoError(t, err, program.stderr)
				require.Less(t, took, time.Second)
				require.Equal(t, earlierResult, w.files("out"))
				require.Empty(t, w.files("tmp"))
				t.Logf("stopped after %v of processor time", took)
			})
		}
	}
}

func endlessProgram(ctx context.Context, w sandbox, otherOutput string) error {
	printed := numbers(-1).Then(io.TextOutput[int, int]("-"))
	if otherOutput != "none" {
		printed = printed.Then(io.TextOutput[int, int](w.path("out", otherOutput)))
	}
	_, err := printed.Execute(ctx)
	return err
}

func TestAClosedPipeEndsAProgramQuietlyUnlessAnOutputIsLost(t *testing.T) {
	w := newSandbox(t)
	head := func(otherOutput string) (string, error) {
		program := newChild(t, "endless", w, otherOutput)
		pipe := lo.Must(program.StdoutPipe())
		require.NoError(t, program.Start())
		require.Equal(t, "0\t0\n", lo.Must(bufio.NewReader(pipe).ReadString('\n')))
		require.NoError(t, pipe.Close())
		err := program.Wait()
		return program.stderr.String(), err
	}

	said, err := head("none")
	require.NoError(t, err)
	require.Empty(t, said)

	said, err = head("copy")
	require.EqualError(t, err, "exit status 1")
	require.Contains(t, said, "other outputs were not written")
	require.Empty(t, w.files("out"))
}
