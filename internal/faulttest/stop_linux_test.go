package faulttest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

// A moment is a point in a job at which it is told to stop. Each job is blocked
// there or has no end, so one that takes no notice hangs.
type moment struct {
	// records may call strike itself.
	records func(w world, strike func()) chain.Chain[int, int]
	options []chain.Option
	// in, if set, is what a goroutine's stack holds when the moment has come.
	in string
	// atSpillRead, if set, is which read of a spill is the moment.
	atSpillRead int64
}

func sorted(n int) func(world, func()) chain.Chain[int, int] {
	return func(world, func()) chain.Chain[int, int] { return numbers(n).Map(scatter).SortByKey() }
}

// strikeAt passes records on, and strikes at the one with this value.
func strikeAt(value int, strike func()) func(k, v int) (int, int) {
	return func(k, v int) (int, int) {
		if v == value {
			strike()
		}
		return k, v
	}
}

var moments = map[string]moment{
	"a read of a silent pipe": {in: "/internal/files/stream/", records: func(w world, _ func()) chain.Chain[int, int] {
		pipe := w.path("in/pipe")
		lo.Must0(syscall.Mkfifo(pipe, 0o600))
		return io.TextInput(pipe).Map(func(int64, string) (int, int) { return 0, 0 })
	}},
	"a read of an endless file": {records: func(_ world, strike func()) chain.Chain[int, int] {
		lines, _ := io.TextInput("/dev/urandom").Trap(1 << 62)
		return lines.Map(func(int64, string) (int, int) { return 0, 0 }).Map(strikeAt(0, strike))
	}},
	"an endless mapper": {records: func(_ world, strike func()) chain.Chain[int, int] {
		return numbers(-1).Map(strikeAt(1000, strike)).Filter(func(int, int) bool { return false })
	}},
	"a combiner": {records: func(_ world, strike func()) chain.Chain[int, int] {
		return numbers(-1).Map(strikeAt(1000, strike)).Map(func(k, _ int) (int, int) { return k % 10, 1 }).Combine(task.Add)
	}},
	"a sort":            {records: sorted(-1), options: []chain.Option{chain.Memory(64 << 20), chain.Workers(1)}, in: "shuffle/sort.go"},
	"a merge of spills": {records: sorted(20_000), options: []chain.Option{cramped(1, 16<<10)}, atSpillRead: 100},
	"a reducer's merge": {atSpillRead: 1, options: []chain.Option{cramped(1, 256<<10)}, records: func(world, func()) chain.Chain[int, int] {
		// This reducer reads nothing, so the engine has a long group to skip.
		return numbers(30_000).Map(func(k, _ int) (int, int) { return 0, int(uint32(k) * 2654435761) }).
			Reduce(func(int, iter.Seq[int]) iter.Seq2[int, int] { return nil })
	}},
	"a join of one hot key": {records: func(_ world, strike func()) chain.Chain[int, int] {
		hot := numbers(100_000).KeyBy(func(int) int { return 0 })
		return hot.Join(hot, func(_, left, right int) int { return left + right }).Map(strikeAt(1000, strike))
	}},
	"a blocked window": {in: "exec.(*window).put", options: []chain.Option{cramped(3, 64<<10)}, records: func(world, func()) chain.Chain[int, int] {
		// The first task stalls, so the others fill the output's window and wait.
		return chain.Of(lo.Times(3, func(i int) chain.Pair[int, int] { return chain.Pair[int, int]{Key: i} })...).
			Try(func(ctx *chain.Context, task, _ int, emit func(int, int)) error {
				for task > 0 && ctx.Err() == nil {
					emit(task, 0)
				}
				<-ctx.Done()
				return nil
			})
	}},
}

// interrupt runs a moment's job, and calls stop, which must end ctx, when the
// moment has come. It returns the job's error, and the processor time that the
// job then took, which unlike the time on the clock does not grow on a busy machine.
func (m moment) interrupt(ctx context.Context, w world, stop func()) (time.Duration, error) {
	var struck time.Duration
	var reads atomic.Int64
	strike := sync.OnceFunc(func() { struck = processorTime(); stop(); <-ctx.Done() })
	if m.in != "" {
		go func() { awaitStack(ctx, m.in); strike() }()
	}
	_, err := m.records(w, strike).Then(io.TextOutput[int, int](w.path("out/result"))).Execute(vfs.WithHook(ctx, func(op *vfs.Op) error {
		if m.atSpillRead > 0 && op.Temp && op.Kind == "read" && reads.Add(1) >= m.atSpillRead {
			strike()
			// The news reaches workers through a goroutine, which this gives its turn.
			time.Sleep(time.Duration(reads.Load()-m.atSpillRead) * time.Millisecond)
		}
		return nil
	}), append(m.options, chain.TempDir(w.path("tmp")), chain.Overwrite())...)
	if ctx.Err() == nil {
		return 0, errors.Join(errors.New("the moment never came"), err)
	}
	if late := reads.Load() - m.atSpillRead; late > 50 {
		return 0, fmt.Errorf("%d reads of spills came after the stop", late)
	}
	strike() // This waits for a call on another goroutine to end.
	return processorTime() - struck, err
}

func awaitStack(ctx context.Context, frame string) {
	stacks := make([]byte, 1<<20)
	for ctx.Err() == nil && !bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte(frame)) {
		time.Sleep(time.Millisecond)
	}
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
			w, cause := newWorld(t), errors.New("no longer wanted")
			w.put("out", earlierResult)
			ctx, cancel := context.WithCancelCause(t.Context())
			defer time.AfterFunc(patience, func() { panic(name + ": the job hangs") }).Stop()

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
func signalledProgram(ctx context.Context, w world, argument string) error {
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
				w := newWorld(t)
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

func endlessProgram(ctx context.Context, w world, otherOutput string) error {
	printed := numbers(-1).Then(io.TextOutput[int, int]("-"))
	if otherOutput != "none" {
		printed = printed.Then(io.TextOutput[int, int](w.path("out", otherOutput)))
	}
	_, err := printed.Execute(ctx)
	return err
}

func TestAClosedPipeEndsAProgramQuietlyUnlessAnOutputIsLost(t *testing.T) {
	w := newWorld(t)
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
