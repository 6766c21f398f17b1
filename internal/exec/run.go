package exec

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// A Run is one execution of a plan.
type Run struct {
	Config
	Plan *plan.Plan

	pool   *shuffle.Pool
	states []opState // by op ID
	// limited is set once a limit has ended its stage.
	limited atomic.Bool

	mu       sync.Mutex
	progress Progress
}

// opState is what a run keeps for an op; which fields are used depends on its kind.
type opState struct {
	splits []Split
	paths  []string

	store *shuffle.Store
	// buffered counts, by task, the records of a buffer.
	buffered []int64

	side     any
	freeSide func()
	reserved int64

	commit   Commit
	staging  string
	attempts []Attempt

	trapped atomic.Int64
}

// Execute plans and runs the jobs that end at roots. The Run is for reading its progress, even after an error.
func Execute(ctx context.Context, roots []*plan.Node, config Config) (*Run, error) {
	r := &Run{Config: config, Plan: new(plan.Plan), pool: shuffle.NewPool(config.poolMemory())}
	err := config.Err
	if err == nil {
		err = r.makePlan(roots)
	}
	if err == nil && r.Inspect != nil {
		return r, r.Inspect(r)
	}
	r.progress.Start = time.Now()
	ctx, stopObserving := r.observe(ctx)
	if err == nil && r.Runner != nil {
		err = r.Runner.Execute(ctx, r)
	} else if err == nil {
		err = r.Transact(ctx, r.RunStages)
	}
	r.Close()
	r.Update(func(p *Progress) { p.End, p.Err = time.Now(), err })
	stopObserving()
	return r, err
}

func (r *Run) makePlan(roots []*plan.Node) error {
	p, err := plan.New(roots, r.Cluster)
	if err != nil {
		return err
	}
	r.Plan, r.states = p, make([]opState, len(p.Ops))
	r.progress = newProgress(p)
	return nil
}

// RunStages runs every stage on this machine.
func (r *Run) RunStages(ctx context.Context) error {
	if info, err := os.Stat(r.TempDir); err != nil {
		return fmt.Errorf("the folder for spills: %w", err)
	} else if !info.IsDir() {
		return fmt.Errorf("the folder for spills, %s, is not a folder", r.TempDir)
	}
	for _, stage := range r.Plan.Stages {
		if err := r.RunStage(ctx, stage); err != nil {
			return err
		}
		r.release(stage)
	}
	return nil
}

// release frees the stores and sides that no stage after this one reads.
func (r *Run) release(done *plan.Stage) {
	for _, op := range r.Plan.Ops {
		if op.Kind != plan.Shuffle && op.Kind != plan.Side {
			continue
		}
		last := 0
		for _, reader := range r.Plan.Readers(op) {
			last = max(last, reader.Stage.ID)
		}
		if last == done.ID {
			r.free(op)
		}
	}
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
	state.store, state.side, state.freeSide, state.reserved = nil, nil, nil, 0
}

// Close frees all memory and spills.
func (r *Run) Close() {
	for _, op := range r.Plan.Ops {
		r.free(op)
	}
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
		pool = shuffle.NewPool(0)
	}
	return shuffle.Config{
		Pool:        pool,
		TempDir:     r.TempDir,
		BlockSize:   clamp(r.workerMemory()/256, 64, 16<<10),
		IndexMemory: int(clamp(r.Memory/32, 4<<10, 1<<30)),
	}
}
