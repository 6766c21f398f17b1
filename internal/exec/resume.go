package exec

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/memo"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// A resumer names a run's work. A name covers all that the records can depend on, so what has
// been kept under it stands for doing the work again. What has no name is "", and so is all that follows it.
type resumer struct {
	folder *memo.Folder
	shelf  memo.Shelf
	// before names the program, what its earlier executions returned, and this one's inputs and outputs.
	before string
	sizes  memo.Sizes
	// stages has each stage's name, by ID.
	stages []string
}

var sizesKey, doneKey = memo.Key{Group: memo.Name("sizes"), Name: memo.Name()}, memo.Key{Group: memo.Name("done"), Name: memo.Name()}

// openResume returns the context in which inputs are listed.
func (r *Run) openResume(ctx context.Context) (context.Context, error) {
	if err := r.keepClearOfFolder(ctx); err != nil {
		return ctx, err
	}
	folder, shelf, before, lost, err := r.History.open(ctx, r.ResumeDir, r.number)
	if err != nil || lost != "" {
		r.cannotReuse(lost)
		return ctx, err
	}
	// Ranging over a Go map gives executions, or branches, in any order, and only their paths may tell them apart.
	ends := lo.FilterMap(r.Plan.Ops, func(op *plan.Op, _ int) (plan.Label, bool) {
		return op.Label, op.Kind == plan.Input || op.Kind == plan.Output
	})
	r.resumer = &resumer{folder: folder, shelf: shelf, before: memo.Name(before, fmt.Sprintf("%q", ends))}
	r.resumer.sizes.Last, _, _ = shelf.Find[map[string]int64](sizesKey)
	r.resumer.sizes.Now = map[string]int64{}
	return r.resumer.sizes.Context(ctx), nil
}

// keepClearOfFolder refuses a run that would read the folder, or write in or over it.
func (r *Run) keepClearOfFolder(ctx context.Context) error {
	for _, op := range r.Plan.Ops {
		if op.WritesPath() && memo.Overlaps(ctx, r.ResumeDir, op.Detail) {
			return fmt.Errorf("the folder to resume from, %s, overlaps the output %s: give a folder of its own", r.ResumeDir, op.Detail)
		}
	}
	r.OnList = append(slices.Clip(r.OnList), func(paths []string) error {
		if memo.HoldsAny(ctx, r.ResumeDir, paths) {
			return fmt.Errorf("the folder to resume from, %s, is among the inputs: move it out", r.ResumeDir)
		}
		return nil
	})
	return nil
}

// cannotReuse reports the first reason for which some of the run has no name.
func (r *Run) cannotReuse(reason string) {
	r.Update(func(p *Progress) { p.NotResumed = cmp.Or(p.NotResumed, reason) })
}

func nameOfAll(names ...string) string {
	return lo.Ternary(slices.Contains(names, ""), "", memo.Name(names))
}

// resultOf names what a Shuffle or a Side holds.
func (s *resumer) resultOf(op *plan.Op) string {
	if op.Cached {
		return ImplOf(op).Cache.name
	}
	return nameOfAll(s.stages[op.Stage.ID], fmt.Sprint(op.Index))
}

// recipe names what a stage does to its records.
func (r *Run) recipe(stage *plan.Stage) string {
	names := []string{r.resumer.before}
	for _, op := range stage.Ops {
		if op.Unrepeatable {
			r.cannotReuse(op.Name() + " may give other records each time")
			return ""
		}
		key, value := op.Flow.Types()
		names = append(names, memo.Name(op.Label, key, value, op.Count, op.Top, op.Parts, op.Trapped, lo.Map(op.In, func(in *plan.Op, _ int) int { return in.Index })))
		for _, side := range op.Sides {
			names = append(names, r.resumer.resultOf(side))
		}
	}
	return nameOfAll(append(names, fmt.Sprint(stage.ID))...)
}

// groupOf names what the tasks of a source have in common.
func (r *Run) groupOf(recipe string, source *plan.Op) string {
	return nameOfAll(append(lo.Map(source.In, func(in *plan.Op, _ int) string { return r.resumer.resultOf(in) }), recipe, fmt.Sprint(source.Index))...)
}

// splitNames returns the names of an Input's tasks. Equal splits get different ones.
func (r *Run) splitNames(source *plan.Op) []string {
	seen := map[string]int{}
	return lo.Map(r.Port(source).Tasks, func(task Task, _ int) string {
		if task.Version == "" {
			r.cannotReuse("nothing tells whether " + source.Name() + " has changed")
		}
		seen[task.Version]++
		return nameOfAll(task.Version, fmt.Sprint(seen[task.Version]))
	})
}

// nameStage names a stage, after those that it waits for, and returns the keys of what it may reuse: for a Gather, the group alone.
func (r *Run) nameStage(stage *plan.Stage) (keys []memo.Key) {
	recipe := r.recipe(stage)
	var names []string
	for _, source := range stage.Sources {
		group := r.groupOf(recipe, source)
		names = append(names, group)
		if source.Kind != plan.Input {
			keys = append(keys, memo.Key{Group: group})
		}
		for _, name := range r.splitNames(source) {
			names, keys = append(names, name), append(keys, memo.Key{Group: group, Name: name})
		}
	}
	r.resumer.stages[stage.ID] = nameOfAll(names...)
	return keys
}

// name is that of all the run's stages.
func (s *resumer) name() string { return nameOfAll(append(slices.Clip(s.stages), s.before)...) }

// A done entry is what an execution has reported, and the version of the outputs that it left.
type done struct {
	Name, Outputs string
	Progress      Progress
}

// Recall names the run's work, once its inputs are listed, and removes the entries that it cannot use.
// It reports whether the same run has been done before, and its outputs are still as it left them.
func (r *Run) Recall(ctx context.Context) (bool, error) {
	s := r.resumer
	if s == nil {
		return false, nil
	}
	s.stages = make([]string, len(r.Plan.Stages))
	keys := lo.Keyify(append(lo.FlatMap(r.Plan.Stages, func(stage *plan.Stage, _ int) []memo.Key { return r.nameStage(stage) }), doneKey))
	last, _, _ := s.shelf.Find[done](doneKey)
	r.History.locked(func() {
		s.shelf.Prune(func(key memo.Key) bool { return lo.HasKey(keys, key) || lo.HasKey(keys, memo.Key{Group: key.Group}) })
		if last.Name != s.name() {
			s.folder.Forget(r.number)
		}
	})
	if err := s.shelf.Put(sizesKey, s.sizes.Now); err != nil || last.Name != s.name() || last.Outputs == "" || last.Outputs != r.outputsVersion(ctx) {
		return false, err
	}
	r.Update(func(p *Progress) {
		p.Stages, p.Ops, p.Counters = last.Progress.Stages, last.Progress.Ops, lo.Assign(last.Progress.Counters)
		for i, stage := range p.Stages {
			p.Stages[i].Start, p.Stages[i].End, p.Stages[i].Reused = p.Start, p.Start, stage.Tasks
		}
	})
	return true, nil
}

// outputsVersion is "" unless all that the run makes is files.
func (r *Run) outputsVersion(ctx context.Context) string {
	var versions []string
	for _, op := range r.Plan.Ops {
		if op.Caches || op.Local {
			return ""
		} else if op.WritesPath() {
			versions = append(versions, memo.VersionOfTree(ctx, op.Detail))
		}
	}
	return nameOfAll(versions...)
}

// endResume returns the name of all that the run has returned, or else why that has none.
func (r *Run) endResume(ctx context.Context, err error) (name, lost string) {
	s := r.resumer
	switch {
	case r.ResumeDir == "":
		return "", "an earlier execution was not resumed"
	case err != nil:
		return "", "an earlier execution failed"
	case s == nil || s.name() == "":
		return "", "an earlier execution was not reusable: " + r.Progress().NotResumed
	}
	if err := s.shelf.Put(doneKey, done{s.name(), r.outputsVersion(ctx), r.Progress()}); err != nil {
		r.Logger.WarnContext(ctx, "could not record that the execution is done", "error", err)
	}
	return s.name(), ""
}

// sameRanges returns a Gather's ranges as an earlier run cut them, whatever the settings were.
func (r *Run) sameRanges(ctx context.Context, source *plan.Op) []shuffle.Range {
	if !r.saves(source.Stage) {
		return r.ranges(ctx, source)
	}
	key := memo.Key{Group: r.groupOf(r.recipe(source.Stage), source), Name: r.numbering(source)}
	ranges, _, found := r.resumer.shelf.Find[[]shuffle.Range](key)
	if !found {
		ranges = r.ranges(ctx, source)
	}
	if !found && key.Group != "" {
		_ = r.resumer.shelf.Put(key, ranges) // The tasks' entries will meet the same error.
	}
	return ranges
}

// numbering names how the buffers that a source reads were divided into tasks, which their keys show.
func (r *Run) numbering(source *plan.Op) string {
	return memo.Name(lo.Map(source.In, func(in *plan.Op, _ int) []int64 { return r.Buffered(in) }))
}

// saves reports whether all that a stage's tasks make can be kept, each by itself.
func (r *Run) saves(stage *plan.Stage) bool {
	return r.resumer != nil && !stage.Serial && len(stage.Sinks()) > 0 && !stage.Sources[0].Cached &&
		!slices.ContainsFunc(stage.Sinks(), func(op *plan.Op) bool { return op.Kind != plan.Shuffle || op.ClusterErr != nil })
}

// entriesOf returns the key of each of a stage's tasks, or nil if none is kept. One with an empty part is not.
func (r *Run) entriesOf(stage *plan.Stage, tasks []Task) (keys []memo.Key) {
	if !r.saves(stage) {
		return nil
	}
	recipe := r.recipe(stage)
	for i, source := range stage.Sources {
		group, numbering, names := r.groupOf(recipe, source), r.numbering(source), r.splitNames(source)
		for first := len(keys); len(keys) < len(tasks) && tasks[len(keys)].Source == i; {
			task := tasks[len(keys)]
			task.Index = 0
			keys = append(keys, memo.Key{Group: group, Name: lo.TernaryF(source.Kind == plan.Input, func() string { return names[len(keys)-first] }, func() string { return memo.Name(task, numbering) })})
		}
	}
	return lo.Ternary(slices.ContainsFunc(keys, isNamed), keys, nil)
}

func isNamed(key memo.Key) bool { return key.Group != "" && key.Name != "" }
