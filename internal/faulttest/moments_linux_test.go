package faulttest

import (
	"context"
	"errors"
	"iter"
	"math/bits"
	"os"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

// A moment is a point in a job at which it is told to stop. Each job is blocked
// there or has no end, so one that takes no notice hangs.
type moment struct {
	// records makes the job, and has the probe stop it at the moment.
	records func(*probe) chain.Chain[int, int]
	options []chain.Option
}

var moments = map[string]moment{
	"a wait for a pipe's writer": {records: pipeWithNoWriter},
	"a read of a silent pipe":    {records: silentPipe},
	"a read of an endless file": {records: func(p *probe) chain.Chain[int, int] {
		lines, _ := io.TextInput("/dev/urandom").Trap(1 << 62)
		return lines.Map(zeros).Map(p.stopAt(0))
	}},
	"an endless mapper": {records: func(p *probe) chain.Chain[int, int] {
		return numbers(-1).Map(p.stopAt(1000)).Filter(func(int, int) bool { return false })
	}},
	"a combiner": {records: func(p *probe) chain.Chain[int, int] {
		return numbers(-1).Map(p.stopAt(1000)).Map(func(k, _ int) (int, int) { return k % 10, 1 }).Combine(task.Add)
	}},
	"a sort": {records: endlessSort, options: []chain.Option{alwaysSpilling(1, 64<<20)}},
	"a merge of spills": {options: []chain.Option{alwaysSpilling(1, 16<<10)}, records: func(p *probe) chain.Chain[int, int] {
		p.stopAtSpillRead(100)
		return numbers(20_000).Map(scatter).SortByKey()
	}},
	"a reducer's merge": {options: []chain.Option{alwaysSpilling(1, 256<<10)}, records: func(p *probe) chain.Chain[int, int] {
		p.stopAtSpillRead(1)
		// This reducer reads nothing, so the engine has a long group to skip.
		return numbers(30_000).Map(func(k, _ int) (int, int) { return 0, int(uint32(k) * 2654435761) }).
			Reduce(func(int, iter.Seq[int]) iter.Seq2[int, int] { return nil })
	}},
	"a join of one hot key": {records: func(p *probe) chain.Chain[int, int] {
		hot := numbers(100_000).KeyBy(func(int) int { return 0 })
		return hot.Join(hot, func(_, left, right int) int { return left + right }).Map(p.stopAt(1000))
	}},
	"a blocked window": {records: blockedWindow, options: []chain.Option{alwaysSpilling(3, 64<<10)}},
}

// A probe is what a moment can see of its job, and how it stops it.
type probe struct {
	sandbox
	ctx context.Context
	// ended is closed when the job has returned.
	ended chan struct{}
	// stop returns once ctx has ended.
	stop func()
	// onFile, if set, sees every file operation.
	onFile    vfs.Hook
	lateReads atomic.Int64
	watchers  sync.WaitGroup
}

// stopAt passes records on, and stops the job at the one with this value.
func (p *probe) stopAt(value int) func(k, v int) (int, int) {
	return func(k, v int) (int, int) {
		if v == value {
			p.stop()
		}
		return k, v
	}
}

// stopAtSpillRead stops the job within the nth read of a spill, and counts those that follow.
func (p *probe) stopAtSpillRead(n int64) {
	var reads atomic.Int64
	p.onFile = func(op *vfs.Op) error {
		if op.Temp && op.Kind == "read" && reads.Add(1) >= n {
			p.stop()
			// The news reaches workers through a goroutine, which this gives its turn.
			time.Sleep(time.Duration(p.lateReads.Add(1)-1) * time.Millisecond)
		}
		return nil
	}
}

// watch calls look again and again, on a goroutine of its own, until the job has been stopped.
func (p *probe) watch(look func()) {
	p.watchers.Go(func() {
		for p.ctx.Err() == nil {
			time.Sleep(time.Millisecond)
			look()
		}
	})
}

// stopWhenBlocked stops the job when the job has got as far as reached says, and none of its goroutines can run.
func (p *probe) stopWhenBlocked(reached func() bool) {
	goroutines := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	p.watch(func() {
		if !reached() {
			return
		}
		metrics.Read(goroutines)
		if goroutines[0].Value.Uint64() == 1 && goroutines[1].Value.Uint64() == 0 {
			p.stop()
		}
	})
}

func zeros(int64, string) (int, int) { return 0, 0 }

// pipeWithNoWriter reads a record, and then a pipe that nobody opens.
func pipeWithNoWriter(p *probe) chain.Chain[int, int] {
	lo.Must0(syscall.Mkfifo(p.path("in/pipe"), 0o600))
	var started atomic.Bool
	p.stopWhenBlocked(started.Load)
	return numbers(1).Filter(func(int, int) bool { started.Store(true); return false }).Union(io.TextInput(p.path("in/pipe")).Map(zeros))
}

// silentPipe reads a pipe whose writer says nothing.
func silentPipe(p *probe) chain.Chain[int, int] {
	lo.Must0(syscall.Mkfifo(p.path("in/pipe"), 0o600))
	var opened atomic.Bool
	p.stopWhenBlocked(opened.Load)
	p.watchers.Go(func() {
		// This returns once the job has opened the other end.
		writer := lo.Must(os.OpenFile(p.path("in/pipe"), os.O_WRONLY, 0))
		opened.Store(true)
		<-p.ended
		lo.Must0(writer.Close())
	})
	return io.TextInput(p.path("in/pipe")).Map(zeros)
}

// endlessSort stops the job after the record that finds a buffer full, and before
// the first write of the buffer's run. The records have one size, so the first
// run shows how many fill a buffer. A secondary key keeps them from being grouped first.
func endlessSort(p *probe) chain.Chain[int, int] {
	var passed atomic.Int64
	var mu sync.Mutex
	var perRun, written int64
	p.onFile = func(op *vfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if !op.Temp || op.Kind != "write" {
			return nil
		}
		written = passed.Load()
		if perRun == 0 {
			perRun = written
		}
		return lo.Ternary(written%perRun == 0, nil, errors.New("the runs differ in length"))
	}
	p.watch(func() {
		mu.Lock()
		defer mu.Unlock()
		if perRun > 0 && passed.Load() == written+perRun {
			p.stop()
		}
	})
	return numbers(-1).Map(scatter).Map(func(k, i int) (int, int) { passed.Store(int64(i)); return 1<<(bits.UintSize-24) + k, 0 }).
		SortValues(func(v int) int { return v })
}

// blockedWindow stalls its first task, so that the other two fill the output's window and wait.
func blockedWindow(p *probe) chain.Chain[int, int] {
	var started atomic.Int64
	p.stopWhenBlocked(func() bool { return started.Load() == 3 })
	return chain.Of(lo.Times(3, func(i int) chain.Pair[int, int] { return chain.Pair[int, int]{Key: i} })...).
		Try(func(ctx *chain.Context, task, _ int, emit func(int, int)) error {
			started.Add(1)
			for task > 0 && ctx.Err() == nil {
				emit(task, 0)
			}
			<-ctx.Done()
			return nil
		})
}
