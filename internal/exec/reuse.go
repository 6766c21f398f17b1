package exec

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/memo"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// A savedTask describes an entry: all that a task has left, by the ops' places in their stage.
type savedTask struct {
	Shuffles map[int]shuffle.Saved
	Buffered map[int]int64
	Counts   map[int]OpProgress
	Counters map[string]int64
	// Once marks a task that may have used a per-task side, and so only its own run may read.
	Once bool
}

// A draft takes what the task in hand makes, in place of the run's stores.
type draft struct {
	savedTask
	file    *memo.Draft
	archive shuffle.Archive
	stores  map[*plan.Op]*shuffle.Store
}

// reuse reports whether the task in hand was done by an earlier run. If not, it starts the task's draft, if it has a name.
func (w *Worker) reuse() bool {
	s, key := w.stageRun, w.stageRun.entries[w.position.Load()]
	if !isNamed(key) {
		return false
	}
	shelf := s.run.resumer.shelf
	saved, data, found := shelf.Find[savedTask](key)
	if found && !saved.Once && w.retrap(saved) {
		w.adopt(saved, data)
		s.run.Update(func(p *Progress) {
			p.Stages[s.stage.ID].Reused++
			for i, counts := range saved.Counts {
				p.Ops[s.stage.Ops[i].ID].Add(counts)
			}
			for name, n := range saved.Counters {
				p.Counters[name] += n
			}
		})
		return true
	}
	file, err := shelf.Create(key)
	if err != nil {
		return !w.Fail(w.current, w.cannotSave(err))
	}
	w.draft = &draft{
		savedTask{map[int]shuffle.Saved{}, map[int]int64{}, map[int]OpProgress{}, map[string]int64{}, false},
		file, shuffle.NewArchive(file, s.run.ResumeDir), map[*plan.Op]*shuffle.Store{},
	}
	for _, op := range s.stage.Sinks() {
		w.draft.stores[op] = w.draft.archive.NewStore(w.Context, s.run.storeConfig(), op.Secondary)
		w.AtExit(op, w.draft.stores[op].Close)
	}
	w.AtExit(w.current, file.Drop)
	return false
}

func (w *Worker) cannotSave(err error) error {
	return fmt.Errorf("keeping a task in %s: %w", w.Config().ResumeDir, err)
}

// retrap counts a saved task's bad records against their traps' limits. If that passes one, the task must run to say where.
func (w *Worker) retrap(saved savedTask) (within bool) {
	count := func(sign int64) bool {
		return lo.CountBy(lo.Entries(saved.Counts), func(counts lo.Entry[int, OpProgress]) bool {
			op := w.stageRun.stage.Ops[counts.Key]
			return w.state(op).trapped.Add(sign*counts.Value.Trapped) > op.TrapLimit
		}) == 0
	}
	within = count(1)
	if !within {
		count(-1)
	}
	return within
}

func (w *Worker) adopt(saved savedTask, data memo.Data) {
	archive := shuffle.NewArchive(data, w.Config().ResumeDir)
	for _, op := range w.stageRun.stage.Sinks() {
		var prefix []byte
		if op.Buffers {
			prefix, w.state(op).buffered[w.Task.Index] = AppendBufferKey(nil, w.Task.Index, 0)[:4], saved.Buffered[op.Index]
		}
		w.state(op).store.Adopt(archive, saved.Shuffles[op.Index], w.Task.Index, prefix)
	}
}

// save ends the draft of a task that has succeeded, and gives its records to the run.
func (w *Worker) save() {
	d := w.draft
	w.Publish()
	d.Once = w.stageRun.perTask.Load() != nil
	for op, store := range d.stores {
		d.Shuffles[op.Index], d.Buffered[op.Index] = store.Saved(), lo.NthOr(w.state(op).buffered, w.Task.Index, 0)
	}
	data, err := d.file.Commit(d.savedTask)
	if err != nil {
		w.Fail(w.current, w.cannotSave(err))
		return
	}
	w.adopt(d.savedTask, data)
}

// UsePerTask notes that op has set up a per-task side, which may tell it anything. It is for any goroutine.
func (w *Worker) UsePerTask(op *plan.Op) { w.stageRun.perTask.Store(op) }

// count adds to the draft what is about to be published.
func (d *draft) count(op *plan.Op, counts OpProgress) {
	if d != nil {
		sum := d.Counts[op.Index]
		sum.Add(counts)
		d.Counts[op.Index] = sum
	}
}
