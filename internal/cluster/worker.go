package cluster

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// A Host is what a scheduler gives a worker.
type Host struct {
	In  io.Reader
	Out io.Writer
	// Shared is the folder of the shared files, and TempDir that for spills.
	Shared, TempDir string
	Cores           int
	// Exit ends the program, once the worker has written its last frame. It does not return.
	Exit func()
	// Abandoned is called when the scheduler no longer wants the worker, whose task has then been cancelled.
	Abandoned func()
}

// A Worker runs the executions of a program that a scheduler has started. It
// replays the driver's earlier executions, and ends the program within the next.
type Worker struct {
	host Host
	job  job
	mu   sync.Mutex // for out
	out  *bufio.Writer
	// wanted ends when the host's input does.
	wanted context.Context
	// executions counts those that the program has started.
	executions atomic.Int64
	ending     atomic.Bool

	// The rest is set once received is closed.
	received   chan struct{}
	assignment assignment
	pieces     *spool
	err        error
}

// NewWorker reads the job, and goes on to receive the rest while the program starts.
func NewWorker(host Host) (*Worker, error) {
	in := bufio.NewReader(host.In)
	_, payload, err := ReadFrame(in, nil)
	if err != nil {
		return nil, err
	}
	wanted, abandon := context.WithCancel(context.Background())
	w := &Worker{host: host, out: bufio.NewWriterSize(host.Out, 256<<10), wanted: wanted, received: make(chan struct{})}
	w.job, err = decode[job](payload)
	w.job.Config.TempDir = host.TempDir
	go func() {
		w.err = w.receive(in)
		close(w.received)
		_, _ = io.Copy(io.Discard, in) // However the input ends, the worker is not wanted.
		abandon()
		host.Abandoned()
	}()
	return w, err
}

// Invocation returns the driver's arguments and working folder.
func (w *Worker) Invocation() (args []string, dir string) { return w.job.Args, w.job.Dir }

func (w *Worker) receive(in io.Reader) (err error) {
	var kind byte
	var payload []byte
	for err == nil && kind != EndFrame {
		kind, payload, err = ReadFrame(in, payload)
		switch {
		case err != nil:
		case kind == AssignmentFrame:
			w.assignment, err = decode[assignment](payload)
		case kind == PieceFrame:
			if w.pieces == nil {
				w.pieces, err = newSpool(w.wanted, w.host.TempDir)
			}
			if err == nil {
				err = WriteFrame(w.pieces, PieceFrame, payload)
			}
		}
	}
	return err
}

// Execute is the Runner of the executions that the program puts on the cluster.
func (w *Worker) Execute(ctx context.Context, run *exec.Run) error {
	n := int(w.executions.Add(1)) - 1
	if n > len(w.job.Earlier) {
		w.fail(errOverlap)
	}
	if n < len(w.job.Earlier) {
		return w.replay(ctx, run, n)
	}
	if err := w.job.Outline.check(outlineOf(run.Plan), n); err != nil {
		w.fail(err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.wanted, cancel)()
	done, err := w.perform(ctx, run)
	if err != nil {
		w.fail(err)
	}
	w.end(ResultFrame, encode(done))
	return nil
}

// GuardLocalWrites is the option that ends the task if an execution that is not on the cluster would repeat the driver's writes.
func (w *Worker) GuardLocalWrites(c *exec.Config) {
	c.OnPlan = append(c.OnPlan, func(run *exec.Run) error {
		output, writes := lo.Find(run.Plan.Ops, func(op *plan.Op) bool { return op.Publishes() && exec.ImplOf(op).Endpoint != nil })
		if withinTask := int(w.executions.Load()) > len(w.job.Earlier); writes && !run.Cluster && !withinTask {
			w.fail(exec.Blame(output, errors.New("this execution is not on the cluster, but comes before one that is, so every task would write it again: "+
				"put it on the cluster too, or skip it if spark.IsWorker()")))
		}
		return nil
	})
}

func (w *Worker) fail(err error) { w.end(FailureFrame, encode(*failureOf(err))) }

// end writes the last frame and exits.
func (w *Worker) end(kind byte, payload []byte) {
	<-w.received
	if !w.ending.CompareAndSwap(false, true) {
		select {} // Another goroutine is about to exit.
	}
	// If the host cannot be told, it finds that the worker has ended without a result.
	_ = w.send(func(out io.Writer) error { return WriteFrame(out, kind, payload) })
	if w.pieces != nil {
		_ = w.pieces.Close()
	}
	w.host.Exit()
}

// replay gives the program what the driver's nth execution gave it.
func (w *Worker) replay(ctx context.Context, run *exec.Run, n int) error {
	past := w.job.Earlier[n]
	if past.Digest != outlineOf(run.Plan).digest() {
		w.fail(anotherPlan(n))
	}
	if len(past.Returned.Tasks) > 0 {
		again := run.Detach(w.job.Config, 1)
		defer again.Close()
		err := w.unpack(ctx, again, run.Plan.Stages[past.Returned.Stage].Reads()[0], past.Records)
		if err == nil {
			_, err = again.Perform(ctx, past.Returned)
		}
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			w.fail(fmt.Errorf("replaying execution %d: %w", n+1, err))
		}
	}
	run.Update(func(p *exec.Progress) {
		p.Stages, p.Ops, p.Counters = past.Stages, past.Ops, lo.Assign(past.Counters)
	})
	if past.Failure != nil {
		return past.Failure
	}
	return nil
}

func (w *Worker) unpack(ctx context.Context, run *exec.Run, op *plan.Op, p parcel) error {
	if p.File == "" {
		return load(ctx, run, op, io.NewSectionReader(bytes.NewReader(p.Frames), 0, int64(len(p.Frames))))
	}
	file, err := os.Open(filepath.Join(w.host.Shared, p.File))
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it is only read
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return load(ctx, run, op, io.NewSectionReader(file, 0, info.Size()))
}

func (w *Worker) perform(ctx context.Context, whole *exec.Run) (result, error) {
	<-w.received
	if w.err != nil {
		return result{}, fmt.Errorf("receiving a task: %w", w.err)
	}
	a := w.assignment
	stage := whole.Plan.Stages[a.Stage]
	// Such a stage's blocks are compared with its first attempt's, and what a combiner leaves depends on which core took which split.
	run := whole.Detach(w.job.Config, lo.Ternary(readsUnrepeatable(stage) && len(a.Tasks) > 1, 1, w.host.Cores))
	defer run.Close()
	for _, op := range run.Plan.Ops {
		var err error
		if side, isSide := w.job.Sides[op.ID]; isSide {
			err = w.unpack(ctx, run, op, side)
		} else if w.pieces != nil && slices.Contains(stage.Reads(), op) {
			err = load(ctx, run, op, w.pieces.from(0))
		}
		if err != nil {
			return result{}, exec.Blame(op, err)
		}
	}
	outcome, err := run.Perform(ctx, a.Assignment)
	if err != nil {
		return result{}, err
	}
	done := result{Outcome: outcome, Samples: map[int][]shuffle.Sample{}}
	for _, op := range stage.Ops {
		if op.Kind != plan.Shuffle {
			continue
		}
		if err := run.Export(ctx, op, func(reader *shuffle.Reader, stats shuffle.Stats) error {
			return w.send(func(out io.Writer) error {
				e := newExporter(out, op.ID, stats, a, run.SplitSize)
				defer func() { done.Samples[op.ID] = e.samples }()
				return e.drain(reader)
			})
		}); err != nil {
			return result{}, exec.Blame(op, err)
		}
	}
	return done, nil
}

// send lets one goroutine at a time write whole frames.
func (w *Worker) send(write func(io.Writer) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := write(w.out); err != nil {
		return err
	}
	return w.out.Flush()
}
