package exec

import (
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
}

// StageProgress is what a stage has done so far.
type StageProgress struct {
	Start, End    time.Time
	Tasks         int
	BytesExpected int64
	// Groups are the largest, largest first.
	Groups []Group
}

// OpProgress counts what a source has read, or a sink has written.
type OpProgress struct {
	Records, Bytes       int64
	Combined, Sorted     int64
	Spills, SpilledBytes int64
	Trapped              int64
}

// A Group is a key and how many records a reducer was given for it.
type Group struct {
	Key     string
	Records int64
}

// LargestGroups is how many groups a stage reports.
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
}

// AddGroups keeps the largest of those it has and those given.
func (s *StageProgress) AddGroups(groups []Group) {
	all := slices.Concat(s.Groups, groups)
	slices.SortFunc(all, func(a, b Group) int { return cmp.Or(cmp.Compare(b.Records, a.Records), cmp.Compare(a.Key, b.Key)) })
	s.Groups = all[:min(len(all), LargestGroups)]
}

func newProgress(p *plan.Plan) Progress {
	return Progress{Stages: make([]StageProgress, len(p.Stages)), Ops: make([]OpProgress, len(p.Ops)), Counters: map[string]int64{}}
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

// observe calls the observers ten times a second, and once more when it is stopped.
// Until then they are on a goroutine of the run's, so a panic or Goexit ends the context that is returned.
func (r *Run) observe(ctx context.Context) (_ context.Context, stop func()) {
	if len(r.Observers) == 0 {
		return ctx, func() {}
	}
	notify := func() {
		for _, observer := range r.Observers {
			observer(r)
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for ticks := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-ticks:
				if err := Guard(&plan.Op{Node: &plan.Node{Label: plan.Label{Operator: "Progress"}}}, func() error { notify(); return nil }); err != nil {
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
