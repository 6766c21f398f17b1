package chaintest

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// A trialRun is one run of a job, without its outputs, that notes the records
// of every op. It rewires its own copy of the plan, so that real runs carry no hooks.
type trialRun struct {
	trial
	run *exec.Run
	ops []*plan.Op
	// answers are the ops that feed outputs or end the job's chains.
	answers []*plan.Op
	// recorded says, by ID, whose records are noted. The others only carry their input's.
	recorded map[int]bool

	mu sync.Mutex
	// records are by op ID, then by task.
	records  map[int]map[int][]record
	turns    map[turn]chan struct{}
	mutation error
}

// A record is a key and a value, or a side's value, and its dump when it was passed on.
type record struct {
	parts []reflect.Value
	dump  string
}

func runTrial(ctx context.Context, job chain.Job, options []chain.Option, t trial) (*trialRun, error) {
	r := &trialRun{trial: t, recorded: map[int]bool{}, records: map[int]map[int][]record{}, turns: map[turn]chan struct{}{}}
	own := exec.Option(func(c *exec.Config) {
		// Records can be noted only in this process.
		c.Runner, c.Cluster, c.ResumeDir, c.Workers = nil, false, "", 1
		// It goes first, so that other observers see the plan as it will run.
		c.OnPlan = slices.Insert(c.OnPlan, 0, r.rewirePlan)
		if t.settings != nil {
			t.settings(c)
		}
		c.WithoutRewrites = exec.NoRewrites // Steps are compared between trials, so each must see the same records.
	})
	_, err := chain.Of[int, int]().Also(job).Collect(ctx, exec.Join(options...), own)
	return r, err
}

func (r *trialRun) rewirePlan(run *exec.Run) error {
	r.run, r.ops = run, run.Plan.Ops
	r.findAnswers()
	for _, op := range r.ops {
		node := *op.Node
		node.Impl = r.rewire(op, exec.ImplOf(op))
		op.Node = &node
	}
	return nil
}

func (r *trialRun) findAnswers() {
	var ends []*plan.Node
	for _, op := range r.ops {
		if op.Returned {
			// This is the Collect in runTrial, to which the job is attached.
			ends = op.Parents[0].Also
		} else if op.Kind == plan.Output {
			r.answers = append(r.answers, op)
		}
	}
	for _, end := range ends {
		for end.Kind == plan.Pass || end.Kind == plan.Trap {
			end = end.Parents[0]
		}
		r.answers = append(r.answers, lo.FindOrElse(r.ops, nil, func(op *plan.Op) bool { return op.Node == end }))
	}
}

func (r *trialRun) rewire(op *plan.Op, impl exec.Impl) exec.Impl {
	if op.Kind == plan.Output {
		return exec.Impl{Bind: func(w *exec.Worker, op *plan.Op, _ any) any {
			return typed.FlowOfNode(op.Node).NewRecord().In(w.Live)
		}}
	}
	broadcast := impl.Reserve != nil
	if broadcast {
		// The tiny budgets are the trials' choice, and no fault of the job's.
		impl.Reserve = func(shuffle.Stats) int64 { return 0 }
	}
	r.recorded[op.ID] = op.Kind != plan.Shuffle && !op.Buffers && !broadcast
	bind := impl.Bind
	impl.Bind = func(w *exec.Worker, op *plan.Op, next any) any {
		if r.grouping != nil && r.shuffle == op.ID {
			return r.regroup(w, op, func() any { return bind(w, op, nil) })
		}
		if next != nil && r.copied[op.ID] {
			pass := reflect.ValueOf(next)
			next = intercept(next, func(parts []reflect.Value, _ func() bool) bool { return pass.Call(copies(parts))[0].Bool() })
		}
		if next != nil && r.recorded[op.ID] {
			next = intercept(next, func(parts []reflect.Value, pass func() bool) bool { r.note(w, op, parts...); return pass() })
		}
		if bind == nil {
			return next
		}
		fed := bind(w, op, next)
		if runTask, isSource := fed.(func(exec.Task)); isSource {
			return r.source(w, op, runTask)
		}
		if r.findsMutations {
			return r.noteMutation(op, fed)
		}
		return fed
	}
	return impl
}

// intercept returns a func(K, V) bool of f's type that calls around, whose pass calls f.
func intercept(f any, around func(parts []reflect.Value, pass func() bool) bool) any {
	typed := reflect.ValueOf(f)
	return reflect.MakeFunc(typed.Type(), func(parts []reflect.Value) []reflect.Value {
		return []reflect.Value{reflect.ValueOf(around(parts, func() bool { return typed.Call(parts)[0].Bool() }))}
	}).Interface()
}

func (r *trialRun) source(w *exec.Worker, op *plan.Op, runTask func(exec.Task)) func(exec.Task) {
	return func(task exec.Task) {
		if r.backwards && !op.Stage.Serial {
			defer r.awaitTurn(w, op.Stage, task.Index)()
		}
		runTask(task)
		if op.Kind == plan.Side && r.recorded[op.ID] {
			user := r.run.Plan.Readers(op)[0]
			value, _ := w.Side(user, user.Needs[slices.Index(user.Sides, op)])
			r.note(w, op, reflect.ValueOf(&value).Elem())
		}
	}
}

func (r *trialRun) note(w *exec.Worker, op *plan.Op, parts ...reflect.Value) {
	noted := record{dump: dumpRecord(op, parts)}
	if r.findsMutations {
		noted.parts = parts
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.records[op.ID] == nil {
		r.records[op.ID] = map[int][]record{}
	}
	r.records[op.ID][w.Task.Index] = append(r.records[op.ID][w.Task.Index], noted)
}

func dumpRecord(op *plan.Op, parts []reflect.Value) string {
	if op.Kind == plan.Side {
		return dumpSide(parts[0])
	}
	return dump(parts...)
}

// noted returns an op's records in the chain's order.
func (r *trialRun) noted(op *plan.Op) []record {
	byTask := r.records[op.ID]
	return lo.FlatMap(slices.Sorted(maps.Keys(byTask)), func(task, _ int) []record { return byTask[task] })
}

func (r *trialRun) dumps(op *plan.Op) []string {
	return lo.Map(r.noted(op), func(noted record, _ int) string { return noted.dump })
}

// bytes returns how much the ops of a kind read or wrote.
func (r *trialRun) bytes(kind plan.Kind) int64 {
	progress := r.run.Progress()
	return lo.SumBy(r.ops, func(op *plan.Op) int64 { return lo.Ternary(op.Kind == kind, progress.Ops[op.ID].Bytes, 0) })
}
