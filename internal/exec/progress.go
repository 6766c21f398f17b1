package exec

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/thence/thence/internal/plan"
)

// Progress is what a run has done so far.
type Progress struct {
	Start, End time.Time
	Err        error
	Stages     []StageProgress // by stage ID
	Ops        []OpProgress    // by op ID
	Counters   map[string]int64
	// NotResumed says why some of a resumed run could not be kept.
	NotResumed string

	plan *plan.Plan
}

// Plan returns the plan whose IDs the progress goes by. Unlike the run's, it can be read while the run goes on.
func (p Progress) Plan() *plan.Plan { return p.plan }

// StageProgress is what a stage has done so far.
type StageProgress struct {
	Start, End    time.Time
	Tasks, Reused int
	BytesExpected int64
	Succeeded     bool
}

// OpProgress counts what a source has read, or a sink has written.
type OpProgress struct {
	Records, Bytes       int64
	Combined, Sorted     int64
	Spills, SpilledBytes int64
	Trapped              int64
	// Taken and Passed are counted only for the ops that [plan.Counting] names. [Progress.Tallies] has them for all.
	Taken, Passed int64
	// Unmatched are the records of each input for which a merge found no match. Matched are those for
	// which a probe found one, or left the search to a merge.
	Unmatched, Matched [2]int64
	// Largest are the largest groups that a Gather has read, largest first.
	Largest []EncodedGroup
	// Notes are an Input's. They are for reading once its stage has ended.
	Notes map[string]bool
}

// Note adds a note.
func (o *OpProgress) Note(fact string) {
	if o.Notes == nil {
		o.Notes = map[string]bool{}
	}
	o.Notes[fact] = true
}

// An EncodedGroup is a key, as its shuffle holds it, and how many records had it.
type EncodedGroup struct {
	Key     []byte
	Records int64
}

// LargestGroups is how many groups are reported.
const LargestGroups = 5

// Add adds another's counts.
func (o *OpProgress) Add(other OpProgress) {
	o.Records += other.Records
	o.Bytes += other.Bytes
	o.Combined += other.Combined
	o.Sorted += other.Sorted
	o.Spills += other.Spills
	o.SpilledBytes += other.SpilledBytes
	o.Trapped += other.Trapped
	o.Taken += other.Taken
	o.Passed += other.Passed
	for i := range o.Matched {
		o.Unmatched[i] += other.Unmatched[i]
		o.Matched[i] += other.Matched[i]
	}
	if other.Largest != nil {
		o.AddGroups(other.Largest...)
	}
	for fact := range other.Notes {
		o.Note(fact)
	}
}

// AddGroups keeps the largest of those it has and those given, in a new slice.
func (o *OpProgress) AddGroups(groups ...EncodedGroup) {
	all := slices.Concat(o.Largest, groups)
	slices.SortFunc(all, func(a, b EncodedGroup) int {
		return cmp.Or(cmp.Compare(b.Records, a.Records), bytes.Compare(a.Key, b.Key))
	})
	o.Largest = all[:min(len(all), LargestGroups)]
}

// Update changes the run's progress.
func (r *Run) Update(change func(*Progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.progress)
}

// Progress returns a copy of the run's progress.
func (r *Run) Progress() Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.progress
	p.Stages, p.Ops, p.Counters = slices.Clone(p.Stages), slices.Clone(p.Ops), maps.Clone(p.Counters)
	return p
}

// observe calls OnProgress ten times a second, or less often for a plan whose reports are long, and once more when it is stopped.
// Until then they are on a goroutine of the run's, so a panic or Goexit ends the context that is returned.
func (r *Run) observe(ctx context.Context) (_ context.Context, stop func()) {
	if len(r.OnProgress) == 0 {
		return ctx, func() {}
	}
	notify := func() {
		for _, observer := range r.OnProgress {
			observer(r)
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	interval := max(100*time.Millisecond, time.Duration(len(r.Plan.Ops))*100*time.Microsecond)
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				if err := Guard(plan.Label{Operator: "Progress"}, func() error { notify(); return nil }); err != nil {
					cancel(err)
					return
				}
			case <-stopping:
				return
			}
		}
	}()
	return ctx, func() {
		close(stopping)
		<-stopped
		cancel(nil)
		notify()
	}
}
