package cluster

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

const (
	// maxWorkers caps the workers for each source, since a shuffle's pieces grow as writers × readers.
	maxWorkers = 10_000
	// smallestShare is the least work that is worth starting a worker for.
	smallestShare = 256 << 10
	// largestFetch is about the most that the driver asks for at once.
	largestFetch = 32 << 20
)

// A division is a stage's tasks, worker by worker, and the routes that feed them.
type division struct {
	workers [][]exec.Task
	routes  []Route
	tasks   int
}

// add gives the last worker more tasks, of the stage's ith source.
func (d *division) add(source int, tasks ...exec.Task) {
	last := len(d.workers) - 1
	for _, task := range tasks {
		task.Index, task.Source, task.Part = d.tasks, source, last
		d.workers[last] = append(d.workers[last], task)
		d.tasks++
	}
}

func (d *division) addWorker() { d.workers = append(d.workers, nil) }

// feed routes ranges of a source's shuffles to the workers from first on.
func (x *execution) feed(d *division, source *plan.Op, ranges []shuffle.Range, first int) {
	for _, in := range lo.Uniq(source.In) {
		d.routes = append(d.routes, x.routeOf(in, ranges, first))
	}
}

func (x *execution) routeOf(op *plan.Op, ranges []shuffle.Range, first int) Route {
	route := Route{Stage: x.firstStage + op.Stage.ID, Op: op.ID, As: op.ID, Ranges: ranges, First: first, Positional: op.Buffers || readsUnrepeatable(op.Stage)}
	if c := x.caches[op]; c != nil {
		route.Stage, route.Op, route.Positional = c.stage, c.op, op.Buffers || c.unrepeatable
	}
	return route
}

func readsUnrepeatable(stage *plan.Stage) bool {
	return slices.ContainsFunc(stage.Sources, func(source *plan.Op) bool { return source.Kind == plan.Input && source.Unrepeatable })
}

// divide shares a stage out. Each worker writes one part of its outputs.
func (x *execution) divide(stage *plan.Stage, slots int) (d division) {
	for i, source := range stage.Sources {
		if source.Kind == plan.Input {
			for _, splits := range bundle(x.run.Port(source).Tasks, x.run.SplitSize, slots) {
				d.addWorker()
				d.add(i, splits...)
			}
			continue
		}
		ruler := x.run.Ruler(source)
		ranges := ruler.Align(x.ranges(source, slots))
		x.feed(&d, source, ranges, len(d.workers))
		for _, keys := range ranges {
			d.addWorker()
			d.add(i, ruler.Tasks(keys)...)
		}
	}
	if len(d.workers) == 0 {
		d.addWorker() // An empty output has one part.
	}
	return d
}

// startOf gives one worker a stage's tasks, up to so many key ranges of a shuffle, and reports whether that is all.
func (x *execution) startOf(stage *plan.Stage, limit int) (d division, whole bool) {
	d.addWorker()
	for i, source := range stage.Sources {
		if source.Kind == plan.Input {
			d.add(i, x.run.Port(source).Tasks...)
			continue
		}
		ruler := x.run.Ruler(source)
		ranges := ruler.Align(x.fetchRanges(source))
		keys := shuffle.Range{End: ranges[min(limit, len(ranges))-1].End}
		x.feed(&d, source, []shuffle.Range{keys}, 0)
		d.add(i, ruler.Tasks(keys)...)
		if limit < len(ranges) {
			return d, false
		}
	}
	return d, true
}

// shares returns among how many workers to divide so much work: whole waves, with at most size each.
func shares(total, size int64, slots int) int64 {
	waves := total/size/int64(slots) + 1
	return min(waves*int64(slots), maxWorkers)
}

// bundle divides splits among workers, in order and by size.
func bundle(splits []exec.Task, size int64, slots int) (bundles [][]exec.Task) {
	weigh := func(split exec.Task) int64 { return cmp.Or(split.Size, size/4+1) }
	total := lo.SumBy(splits, weigh)
	share := total/shares(total, size, slots) + 1
	before, last := int64(0), int64(-1)
	for _, split := range splits {
		// A split goes to the share in which its middle lies.
		if n := (before + weigh(split)/2) / share; n != last {
			bundles, last = append(bundles, nil), n
		}
		bundles[len(bundles)-1] = append(bundles[len(bundles)-1], split)
		before += weigh(split)
	}
	return bundles
}

// ranges cuts a Gather's shuffles, a range for each worker.
func (x *execution) ranges(source *plan.Op, slots int) []shuffle.Range {
	if source.Parts > 0 {
		return x.run.Ruler(source).Parts()
	}
	samples := x.samplesOf(source)
	total := lo.SumBy(samples, func(s shuffle.Sample) int64 { return s.Weight })
	weight := max(total/shares(total, x.run.SplitSize, slots)+1, min(smallestShare, x.run.SplitSize))
	return shuffle.Cut(samples, cmp.Or(x.run.RangeWeight, weight))
}

// fetchRanges cuts a source's shuffles for one process to take in turn.
func (x *execution) fetchRanges(source *plan.Op) []shuffle.Range {
	return shuffle.Cut(x.samplesOf(source), cmp.Or(x.run.RangeWeight, largestFetch))
}

func (x *execution) samplesOf(source *plan.Op) []shuffle.Sample {
	return lo.FlatMap(source.In, func(in *plan.Op, _ int) []shuffle.Sample { return x.samples[in.ID] })
}
