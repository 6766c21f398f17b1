package chain

import (
	"errors"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// A tip is a chain without its types. Operators do all they can through it,
// because a method of Chain is compiled again for each pair of types.
type tip struct {
	node *plan.Node
	// sorted, if set, is a shuffle that already holds the records by key.
	sorted *sorted
	scope  scope
}

// sorted is a shuffle by key. With newMerger, its values are partial results of a combiner.
type sorted struct {
	shuffle   *plan.Node
	newMerger func() typed.Merger
}

// scope is the named step that is being applied, and where it was declared.
type scope struct{ name, site string }

// orStart returns t, or for a zero Chain a tip that fails the plan.
func (t *tip) orStart() *tip {
	if t != nil {
		return t
	}
	node := typed.Node(plan.Input, plan.Label{Operator: "Chain", Site: plan.Site("")}, typed.FlowOf[struct{}, struct{}](), nil)
	node.Err = errors.New("a zero Chain has no input; start from one, or from chain.Of")
	return &tip{node: node}
}

func (t *tip) last() *plan.Node { return t.orStart().node }

func (t *tip) flow() *typed.Flow { return typed.FlowOfNode(t.last()) }

func (t *tip) label(operator string) plan.Label {
	scope := t.orStart().scope
	return plan.Label{Operator: operator, Scope: scope.name, Site: plan.Site(scope.site)}
}

// then returns the tip of a new node, in the same named step.
func (t *tip) then(node *plan.Node) *tip { return &tip{node: node, scope: t.orStart().scope} }

// step returns the tip of a node that makes records of each of t's.
func (t *tip) step(operator string, flow *typed.Flow, bind typed.Binder, needs ...Need) *tip {
	node := typed.Node(plan.Step, t.label(operator), flow, bind, t.last())
	node.Needs = needed(needs)
	return t.then(node)
}

func (t *tip) also(nodes ...*plan.Node) *tip {
	node := typed.Node(plan.Pass, t.label("Also"), t.flow(), nil, t.last())
	node.Also = nodes
	return t.then(node)
}

func (t *tip) union(other *tip) *tip {
	return t.then(typed.Node(plan.Union, t.label("Union"), t.flow(), nil, t.last(), other.last()))
}

// within returns t as it is inside a named step, and leave as it is outside the one that before is in.
func (t *tip) within(inner scope) *tip {
	entered := *t.orStart()
	if outer := entered.scope.name; outer != "" {
		inner.name = outer + "/" + inner.name
	}
	entered.scope = inner
	return &entered
}

func (t *tip) leave(before *tip) *tip {
	left := *t.orStart()
	left.scope = before.orStart().scope
	return &left
}

// byKey returns a shuffle of t's records: the one they came from, if that will do.
func (t *tip) byKey(label plan.Label) *sorted {
	if known := t.orStart().sorted; known != nil {
		return known
	}
	return &sorted{shuffle: typed.ByKey(label, t.last())}
}

func rootsOf(all []Job) jobs {
	return lo.FlatMap(all, func(job Job, _ int) []*plan.Node { return job.roots() })
}
