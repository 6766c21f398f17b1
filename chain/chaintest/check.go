package chaintest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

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
// random, or changes a record. Give some key three or more different values.
//
// The job need have no output, and none is written. It runs about six times,
// and eight more for each combiner, with all its records held in memory. The
// options are for such things as [chain.Encoding]. Check must see every record,
// so it runs in this process even if ctx or an option names a cluster.
func Check(ctx context.Context, job chain.Job, options ...chain.Option) error {
	first, err := rehearse(ctx, job, options, trial{watchful: true})
	if err != nil {
		return fmt.Errorf("chaintest: the job fails: %w", err)
	}
	if err := first.changedRecord(); err != nil {
		return err
	}
	for _, t := range trialsAfter(first) {
		other, err := rehearse(ctx, job, options, t)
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
	// watchful looks for steps that change records.
	watchful bool
	// backwards runs tasks one at a time, later ones first.
	backwards bool
	// deal, if set, divides each key's values among the accumulators of the shuffle with this ID.
	deal    deal
	shuffle int
}

// A deal returns, for at most mostHands accumulators, which of n values each gets, in order.
type deal func(n int) [][]int

const (
	mostHands = 3
	workers   = 4

	pure    = "a function must depend on its arguments alone"
	regroup = "combining must be associative, which float addition is not"
	reorder = "combining must be commutative and associative, which float addition is not"
)

// trialsAfter lists the trials. Each comes before those whose findings it would explain better.
func trialsAfter(first *rehearsal) []trial {
	trials := []trial{{when: "when it is run again", rule: pure}}
	for _, op := range first.ops {
		if !op.Combines {
			continue
		}
		trials = append(trials,
			trial{when: "when a key's values are grouped differently", rule: regroup, shuffle: op.ID, deal: inHalves},
			trial{when: "when a key's values come in reverse", rule: "combining must be commutative", shuffle: op.ID, deal: inReverse})
		for seed := range uint64(6) {
			trials = append(trials, trial{when: "when a key's values come in another order", rule: reorder, shuffle: op.ID, deal: atRandom(seed)})
		}
	}

	// However much data there is, it makes a few hundred splits and a few dozen spills.
	cramped := func(workers int, tuning exec.Tuning) exec.Option {
		return func(c *exec.Config) {
			c.Workers, c.SplitSize, c.Memory = workers, max(first.bytes(plan.Input)/256, 1), int64(workers)*max(first.bytes(plan.Shuffle)/2, 8<<10)
			c.Tuning = tuning
			c.WorkerMemory, c.RangeWeight = 1, max(first.bytes(plan.Shuffle)/256, 1)
		}
	}
	return append(trials,
		trial{when: "when nothing is combined before the shuffle", rule: regroup, settings: func(c *exec.Config) { c.NoCombining = true }},
		trial{when: "with tiny splits and forced spills", rule: pure, settings: cramped(1, exec.Tuning{AlwaysSpill: true})},
		trial{when: "when tasks run in another order", rule: pure, settings: cramped(workers, exec.Tuning{}), backwards: true},
		trial{when: "with several workers", rule: pure, settings: cramped(workers, exec.Tuning{AlwaysSpill: true})})
}

func inHalves(n int) [][]int { return [][]int{lo.Range(n)[:n/2], lo.Range(n)[n/2:]} }

func inReverse(n int) [][]int {
	order := lo.Range(n)
	slices.Reverse(order)
	return [][]int{order}
}

func atRandom(seed uint64) deal {
	r := rand.New(rand.NewPCG(seed, 0))
	return func(n int) [][]int {
		hands := make([][]int, 1+seed%mostHands)
		for _, i := range r.Perm(n) {
			hand := r.IntN(len(hands))
			hands[hand] = append(hands[hand], i)
		}
		return hands
	}
}
