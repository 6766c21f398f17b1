package chaintest

import (
	"context"
	"fmt"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
)

// Check runs a job in the ways that more data, less memory or more machines
// would, and returns an error if any of them changes its answer: the records of
// its outputs and of its chains' ends. The error names the step at fault and the
// line that declared it. That catches a combiner or fold that is not associative
// and commutative, float rounding included, and a function that keeps state, is
// random, changes a record, or keeps one that is refilled. Give some key three or more different values.
//
// The job need have no output, and none is written. It runs about six times,
// and eight more for each combiner, with all its records held in memory. The
// options are for such things as [chain.Encoding]. Check must see every record,
// so it runs in this process even if ctx or an option names a cluster.
func Check(ctx context.Context, job chain.Job, options ...chain.Option) error {
	first, err := runTrial(ctx, job, options, trial{findsMutations: true})
	if err != nil {
		return fmt.Errorf("chaintest: the job fails: %w", err)
	}
	if err := first.findMutation(); err != nil {
		return err
	}
	for _, t := range trialsAfter(first) {
		other, err := runTrial(ctx, job, options, t)
		if err != nil {
			return fmt.Errorf("chaintest: the job fails %s: %w", t.when, err)
		}
		if err := (comparison{first, other}).finding(); err != nil {
			return err
		}
	}
	return nil
}

// A trial is one way to run a job. The zero trial has one worker, and combines values in their order.
type trial struct {
	// when completes "changes the answer", and rule is what the step at fault must then have broken.
	when, rule string
	settings   exec.Option
	// findsMutations looks for steps that change records.
	findsMutations bool
	// copied says, by ID, which ops pass on copies of their records.
	copied map[int]bool
	// backwards runs tasks one at a time, later ones first.
	backwards bool
	// grouping, if set, divides each key's values among the accumulators of the shuffle with this ID.
	grouping grouping
	shuffle  int
}

const (
	workers = 4

	mustBePure    = "a function must depend on its arguments alone"
	mustCopy      = "a function must copy a record to keep it, since a step before it refills that record"
	mustAssociate = "combining must be associative, which float addition is not"
	mustCommute   = "combining must be commutative and associative, which float addition is not"
)

// trialsAfter lists the trials. Each comes before those whose findings it would explain better.
func trialsAfter(first *trialRun) []trial {
	trials := []trial{{when: "when it is run again", rule: mustBePure}}
	refills := lo.SliceToMap(first.ops, func(op *plan.Op) (int, bool) { return op.ID, lo.T2(first.changed(op)).B })
	if lo.Contains(lo.Values(refills), true) {
		trials = append(trials, trial{when: "when it is handed copies", rule: mustCopy, copied: refills})
	}
	for _, op := range first.ops {
		if !op.Combines {
			continue
		}
		trials = append(trials,
			trial{when: "when a key's values are grouped differently", rule: mustAssociate, shuffle: op.ID, grouping: inHalves},
			trial{when: "when a key's values come in reverse", rule: "combining must be commutative", shuffle: op.ID, grouping: inReverse})
		for seed := range uint64(6) {
			trials = append(trials, trial{when: "when a key's values come in another order", rule: mustCommute, shuffle: op.ID, grouping: atRandom(seed)})
		}
	}

	// However much data there is, it makes a few hundred splits and a few dozen spills.
	tinyBudget := func(workers int, tuning exec.Tuning) exec.Option {
		return func(c *exec.Config) {
			c.Workers, c.SplitSize, c.Memory = workers, max(first.bytes(plan.Input)/256, 1), int64(workers)*max(first.bytes(plan.Shuffle)/2, 8<<10)
			c.Tuning = tuning
			c.WorkerMemory, c.RangeWeight = 1, max(first.bytes(plan.Shuffle)/256, 1)
		}
	}
	return append(trials,
		trial{when: "when nothing is combined before the shuffle", rule: mustAssociate, settings: func(c *exec.Config) { c.NoCombining = true }},
		trial{when: "with tiny splits and forced spills", rule: mustBePure, settings: tinyBudget(1, exec.Tuning{AlwaysSpill: true})},
		trial{when: "when tasks run in another order", rule: mustBePure, settings: tinyBudget(workers, exec.Tuning{NeverWait: true}), backwards: true},
		trial{when: "with several workers", rule: mustBePure, settings: tinyBudget(workers, exec.Tuning{AlwaysSpill: true})})
}
