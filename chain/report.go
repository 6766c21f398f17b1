package chain

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// A Report says what an execution did, or has done so far.
type Report struct {
	// Start is when the execution began, and Time how long it has taken.
	Start time.Time
	Time  time.Duration
	// Done is set once the execution has ended, and Err too if it failed.
	Done bool
	Err  error
	// Workers and Memory are the settings that were in force.
	Workers int
	Memory  int64
	// Stages are in the order they run.
	Stages []Stage
	// Counters are those of [Context.Count].
	Counters map[string]int64
	// Trapped is the number of bad records that all traps took.
	Trapped int64
	// NotResumed says why, under [Resume], some tasks could be neither reused nor kept.
	NotResumed string
}

// A Stage is one pass over records: from inputs or shuffles, through all the
// steps that could be fused, to shuffles and outputs.
type Stage struct {
	// Name is that of the task or operator at which the stage starts.
	Name string
	// Start is zero until the stage has started. Done is set once it has ended.
	Start time.Time
	Time  time.Duration
	Done  bool
	// Tasks is the number of splits or key ranges that it was divided into. Reused of them were done by an earlier run.
	Tasks, Reused int
	// RecordsIn and BytesIn were read from its sources, which hold BytesExpected, if that is known.
	RecordsIn, BytesIn, BytesExpected int64
	// RecordsOut and BytesOut were written to its shuffles, after combining, and to its outputs.
	RecordsOut, BytesOut int64
	// Spills are the sorted runs that its shuffles wrote to disk.
	Spills, SpilledBytes int64
	// LargestGroups are the keys for which its reducer or join had the most values, largest first.
	LargestGroups []Group
	// Operations are its parts, each after those it takes records from.
	Operations []Operation
}

// A Group is a key, as text, and its number of values.
type Group struct {
	Key     string
	Records int64
}

// An Operation is one part of a stage.
type Operation struct {
	// ID is unique in the report. From are the IDs of the operations that give it
	// records, and Sides of those whose values it is given.
	ID          int
	From, Sides []int
	// Role is "input", "read" (of shuffles), "side", "step", "trap" (its bad records),
	// "shuffle", "combine" (a shuffle that combines first), "buffer" (one that does not sort), "cache" or "output".
	Role string
	// Name is the operator, within its task's name. Site is the file and line that declared it.
	Name, Site string
	// Key and Value are the types of the records that it passes on or writes.
	Key, Value string
	// In and Out are how many records it took and passed on, or stored. They may lag until its stage has succeeded.
	In, Out int64
	// Unmatched is set for one operation of each join.
	Unmatched *Unmatched
	// Records and Bytes were read, if it is a source, or written, if it is a shuffle or an output.
	Records, Bytes int64
	// Combined is how many records a combining shuffle was given.
	Combined int64
	// Sorted is how many records a shuffle had to sort, as they did not come in order.
	Sorted int64
	// Trapped is how many of its records were bad.
	Trapped int64
}

// Unmatched is how many records of each side of a join found no match, whether or not the join kept them.
//
// A count is nil if it is not known: until the join's stage has succeeded, where a Limit stopped the join, for a
// broadcast side on a cluster or under [Resume], and for a side whose records were dropped by key ahead of its Combine or Distinct.
type Unmatched struct {
	Left, Right *int64
}

func reportOf(run *exec.Run) Report {
	progress := run.Progress()
	report := Report{
		Start: progress.Start, Time: elapsed(progress.Start, progress.End), Done: !progress.End.IsZero(), Err: progress.Err,
		Workers: run.Workers, Memory: run.Memory, Counters: progress.Counters, NotResumed: progress.NotResumed,
		Trapped: lo.SumBy(progress.Ops, func(op exec.OpProgress) int64 { return op.Trapped }),
	}
	tallies := progress.Tallies()
	for _, stage := range progress.Plan().Stages {
		report.Stages = append(report.Stages, stageOf(stage, progress, tallies))
	}
	return report
}

func elapsed(start, end time.Time) time.Duration {
	if start.IsZero() {
		return 0
	}
	return cmp.Or(end, time.Now()).Sub(start)
}

func stageOf(stage *plan.Stage, progress exec.Progress, tallies []exec.Tally) Stage {
	p := progress.Stages[stage.ID]
	s := Stage{
		Name: stage.Name(), Start: p.Start, Time: elapsed(p.Start, p.End), Done: !p.End.IsZero(), Tasks: p.Tasks, Reused: p.Reused,
		BytesExpected: p.BytesExpected, LargestGroups: []Group{},
	}
	id := func(op *plan.Op, _ int) int { return op.ID }
	for _, op := range stage.Ops {
		counts := progress.Ops[op.ID]
		if op.IsSink() {
			s.RecordsOut, s.BytesOut = s.RecordsOut+counts.Records, s.BytesOut+counts.Bytes
		} else {
			s.RecordsIn, s.BytesIn = s.RecordsIn+counts.Records, s.BytesIn+counts.Bytes
		}
		s.Spills, s.SpilledBytes = s.Spills+counts.Spills, s.SpilledBytes+counts.SpilledBytes
		for _, group := range counts.Largest {
			const longestKey = 200
			key := typed.FlowOfNode(op.In[0].Node).KeyText(group.Key)
			s.LargestGroups = append(s.LargestGroups, Group{lo.Ellipsis(key, longestKey), group.Records})
		}
		key, value := op.Flow.Types()
		tally := tallies[op.ID]
		var unmatched *Unmatched
		if sides := tally.Unmatched; sides != nil {
			unmatched = &Unmatched{sides[0], sides[1]}
		}
		s.Operations = append(s.Operations, Operation{
			ID: op.ID, From: lo.Map(op.In, id), Sides: lo.Map(op.Sides, id), Role: op.Role(), Name: op.Name(), Site: op.Site, Key: key, Value: value,
			In: tally.In, Out: tally.Out, Unmatched: unmatched,
			Records: counts.Records, Bytes: counts.Bytes, Combined: counts.Combined, Sorted: counts.Sorted, Trapped: counts.Trapped,
		})
	}
	// A union's stage has the groups of each of its sources.
	slices.SortStableFunc(s.LargestGroups, func(a, b Group) int { return cmp.Compare(b.Records, a.Records) })
	s.LargestGroups = s.LargestGroups[:min(len(s.LargestGroups), exec.LargestGroups)]
	return s
}
