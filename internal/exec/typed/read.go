package typed

import (
	"bytes"
	"runtime"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// eachRecord returns the function that visits a task's records, in op's one shuffle, until visit returns false.
func eachRecord(w *exec.Worker, op *plan.Op, visit func(*shuffle.Record) bool) func(exec.Task) {
	reader := w.NewReader(op.In[0])
	return func(task exec.Task) {
		reader.Seek(task.Range)
		for r := reader.Record(); r != nil && visit(r); r = reader.Record() {
			reader.Next()
			if op.Grain == plan.OneTask { // Its progress would otherwise show only at the end.
				countRead(w, op, reader)
			}
		}
		endRange(w, op, reader)
	}
}

func countRead(w *exec.Worker, op *plan.Op, reader *shuffle.Reader) {
	counts := w.Counts(op)
	counts.Records += reader.Records
	counts.Bytes += reader.Bytes
	reader.Records, reader.Bytes = 0, 0
}

func endRange(w *exec.Worker, op *plan.Op, reader *shuffle.Reader) {
	countRead(w, op, reader)
	if err := reader.Err(); err != nil {
		w.Fail(op, err)
	}
	reader.EndRange()
}

// Groups walks one or more shuffles with the same type of key, a key at a time.
type Groups struct {
	key     *Cell
	worker  *exec.Worker
	op      *plan.Op
	readers []*shuffle.Reader
	present []bool
	encoded []byte
	// serial changes when a group ends, which makes its values stale.
	serial uint64
	counts *exec.OpProgress
	// matched is what Match said of the current key. passed are each reader's records before that key.
	matched bool
	passed  [2]int64
}

// NewGroups returns one worker's walk of op's shuffles, which keeps the current key where key points.
func NewGroups(w *exec.Worker, op *plan.Op, key any) *Groups {
	g := &Groups{worker: w, op: op, key: NewCell(key), present: make([]bool, len(op.In)), counts: w.Counts(op)}
	g.readers = lo.Map(op.In, func(in *plan.Op, _ int) *shuffle.Reader { return w.NewReader(in) })
	return g
}

// Has reports whether the ith shuffle has the current key.
func (g *Groups) Has(i int) bool { return g.present[i] }

// Match reports whether both inputs of a join have the current key, and it is not barred. If not, its records count as unmatched.
//
//go:noinline
func (g *Groups) Match(barred func() bool) bool {
	g.matched = g.present[0] && g.present[1] && (barred == nil || !barred())
	return g.matched
}

// countUnmatched follows each key of a join. An input that is [plan.Join.Counted] is left to the join.
func (g *Groups) countUnmatched() {
	for i, reader := range g.readers {
		if !g.matched && g.present[i] && !g.op.Join.Counted(i) {
			g.counts.Unmatched[i] += lo.Ternary(g.op.In[i].Combines, 1, reader.Records-g.passed[i])
		}
		g.passed[i] = reader.Records
	}
}

// Each returns the function that calls visit for each key in a task's range.
// A panic in visit is blamed on the op and the key.
func (g *Groups) Each(visit func()) func(exec.Task) {
	return func(task exec.Task) {
		for _, reader := range g.readers {
			reader.Seek(task.Range)
		}
		g.walk(visit)
		for _, reader := range g.readers {
			endRange(g.worker, g.op, reader)
		}
	}
}

func (g *Groups) walk(visit func()) {
	visiting := false
	defer func() {
		if visiting {
			g.serial++
			g.worker.Panicked(g.op, recover(), g.key.Text())
		}
	}()
	// Combined records say nothing of a group's size.
	measure, counts, joins := !g.op.In[0].Combines, g.counts, g.op.Join != nil
	g.passed = [2]int64{}
	for passed := int64(0); g.worker.Live() && g.enter(); {
		visiting = true
		visit()
		visiting = false
		g.serial++
		if g.serial%1024 == 0 {
			runtime.Gosched() // So that a collection, which slows every worker, ends soon.
		}
		before := passed
		passed = 0
		for _, reader := range g.readers {
			reader.Leave()
			passed += reader.Records
		}
		if joins {
			g.countUnmatched()
		}
		if n := passed - before; measure && (len(counts.Largest) < exec.LargestGroups || n > counts.Largest[exec.LargestGroups-1].Records) {
			counts.AddGroups(exec.EncodedGroup{Key: bytes.Clone(g.encoded), Records: n})
		}
	}
}

// enter moves to the least key that any shuffle has left.
func (g *Groups) enter() bool {
	var least *shuffle.Record
	for _, reader := range g.readers {
		r := reader.Record()
		if r == nil && reader.Err() != nil {
			return false
		}
		if r != nil && (least == nil || bytes.Compare(r.Key, least.Key) < 0) {
			least = r
		}
	}
	if least == nil {
		return false
	}
	g.encoded = append(g.encoded[:0], least.Key[:least.GroupLen]...)
	for i, reader := range g.readers {
		g.present[i] = reader.Enter(g.encoded)
	}
	_, err := g.key.decodeKey(least.Key[:least.GroupLen])
	return err == nil || g.worker.Fail(g.op, err)
}

// check fails the worker if a reader has, before anything is made of values that were cut short.
func (g *Groups) check(reader *shuffle.Reader) bool {
	if err := reader.Err(); err != nil {
		return g.worker.Fail(g.op, err)
	}
	return true
}
