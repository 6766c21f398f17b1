package exec

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// A Run is one execution of a plan.
type Run struct {
	Config
	Plan *plan.Plan

	roots       []*plan.Node
	transaction Transaction
	account     *budget.Account
	pool        *shuffle.Pool
	states      []opState // by op ID
	shuffles    int
	// number is its place in the History. resumer is nil unless its tasks are kept.
	number  int
	resumer *resumer
	// limited is set once a limit has ended its stage.
	limited atomic.Bool
	// optional is the part of the pool that sides hold which the run could do without.
	optional int64

	mu       sync.Mutex
	progress Progress
}

// opState is what a run keeps for an op; which fields are used depends on its kind.
type opState struct {
	Port

	store *shuffle.Store
	// buffered counts, by task, the records of a buffer.
	buffered []int64
	// kept has, by task, the records of a buffer that cannot encode them.
	kept []any

	side     any
	freeSide func()
	reserved int64
	// threshold is the key that a top-n shuffle's workers share.
	threshold atomic.Pointer[[]byte]

	trapped atomic.Int64
}

// NewPlan plans the jobs that end at roots. With an error, the plan is empty.
func (c *Config) NewPlan(roots []*plan.Node) (*plan.Plan, error) { return c.planFor(roots, nil) }

func (c *Config) planFor(roots []*plan.Node, sizes map[*plan.Node]int64) (*plan.Plan, error) {
	p, err := plan.New(roots, plan.Options{Cluster: c.Cluster, Resumes: c.ResumeDir != "", Without: c.WithoutRewrites, Pool: c.poolMemory(), Sizes: sizes})
	if c.Err != nil || err != nil {
		return new(plan.Plan), cmp.Or(c.Err, err)
	}
	return p, nil
}

func newRun(config Config, p *plan.Plan) *Run {
	r := &Run{Config: config, progress: Progress{Counters: map[string]int64{}}}
	r.account = cmp.Or(config.shared, new(budget.Budget)).Open(config.Memory)
	r.pool = shuffle.NewPool(r.account, config.poolMemory())
	r.adopt(p)
	return r
}

func (r *Run) adopt(p *plan.Plan) {
	r.Plan, r.states = p, make([]opState, len(p.Ops))
	r.shuffles = lo.CountBy(p.Ops, func(op *plan.Op) bool { return op.Kind == plan.Shuffle })
	r.Update(func(progress *Progress) {
		progress.plan, progress.Stages, progress.Ops = p, make([]StageProgress, len(p.Stages)), make([]OpProgress, len(p.Ops))
	})
}

// Replan chooses again how to join, now that the inputs' sizes are known. It comes before any [Run.Port] is filled in.
func (r *Run) Replan(sizes map[*plan.Node]int64) error {
	if r.Cluster || r.WithoutRewrites == NoRewrites || !slices.ContainsFunc(r.Plan.Ops, func(op *plan.Op) bool { return op.Join != nil }) {
		return nil
	}
	p, err := r.planFor(r.roots, sizes)
	if err == nil {
		r.adopt(p)
	}
	return err
}

// NoRewrites is the [Tuning.WithoutRewrites] that runs a job as it was written.
const NoRewrites = ^uint(0)

// Execute plans and runs the jobs that end at roots. The Run is for reading its progress, even after an error.
func Execute(ctx context.Context, roots []*plan.Node, config Config, transaction Transaction) (*Run, error) {
	number := config.History.begin(&config)
	p, err := config.NewPlan(roots)
	r := newRun(config, p)
	r.number, r.roots, r.transaction, r.progress.Start = number, roots, transaction, time.Now()
	for _, observe := range config.OnPlan {
		if err == nil {
			err = observe(r)
		}
	}
	if err == nil && r.ResumeDir != "" {
		ctx, err = r.openResume(ctx)
	}
	ctx, stopObserving := r.observe(r.account.Context(ctx, nil))
	if err == nil && r.Runner != nil {
		err = r.Runner(ctx, r)
	} else if err == nil {
		err = r.Transact(ctx, r.runStages)
	}
	r.Close()
	r.History.end(r.endResume(ctx, err))
	r.Update(func(p *Progress) { p.End, p.Err = time.Now(), err })
	stopObserving()
	return r, err
}

// runStages runs every stage on this machine.
func (r *Run) runStages(ctx context.Context) error {
	if info, err := os.Stat(r.TempDir); err != nil {
		return fmt.Errorf("the folder for spills: %w", err)
	} else if !info.IsDir() {
		return fmt.Errorf("the folder for spills, %s, is not a folder", r.TempDir)
	}
	if err := r.BorrowCaches(func(op *plan.Op, kept *shuffle.Kept) { r.states[op.ID].store = kept.Lend(ctx, r.storeConfig()) }); err != nil {
		return err
	}
	for _, stage := range r.Plan.Stages {
		if err := r.runStage(ctx, stage); err != nil {
			return err
		}
		for _, op := range stage.Ops {
			for _, used := range slices.Concat(op.In, op.Sides, []*plan.Op{op}) {
				if (used.Kind == plan.Shuffle || used.Kind == plan.Side) && !r.Plan.ReadAfter(used, stage.ID) {
					r.free(used)
				}
			}
		}
	}
	return r.fillCaches(ctx)
}

func (r *Run) free(op *plan.Op) {
	state := &r.states[op.ID]
	if state.store != nil {
		state.store.Close()
	}
	if state.freeSide != nil {
		state.freeSide()
	}
	r.pool.Release(state.reserved)
	if !op.Broadcasts {
		r.optional -= state.reserved
	}
	state.store, state.kept, state.side, state.freeSide, state.reserved = nil, nil, nil, nil, 0
}

// Close frees all memory and spills.
func (r *Run) Close() {
	for _, op := range r.Plan.Ops {
		r.free(op)
	}
	r.account.Close()
}

// Store returns a Shuffle's store, making it if need be. It is not for concurrent first use.
func (r *Run) Store(ctx context.Context, op *plan.Op) *shuffle.Store {
	state := &r.states[op.ID]
	if state.store == nil {
		state.store = shuffle.NewStore(ctx, r.storeConfig(), op.Secondary)
	}
	return state.store
}

func (r *Run) storeConfig() shuffle.Config {
	pool := r.pool
	if r.AlwaysSpill {
		pool = shuffle.NewPool(r.account, 0)
	}
	return shuffle.Config{
		Account:     r.account,
		Pool:        pool,
		TempDir:     r.TempDir,
		BlockSize:   clamp(r.workerMemory()/256, 64, 16<<10),
		IndexMemory: int(clamp(r.Memory/16/int64(max(r.shuffles, 2)), 4<<10, 1<<30)),
	}
}
