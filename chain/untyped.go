package chain

import (
	"errors"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// An untypedChain is a chain without its types. Operators do all they can through it,
// because a method of Chain is compiled again for each pair of types.
type untypedChain struct {
	node *plan.Node
	// keyedShuffle, if set, is a shuffle that already holds the records by key.
	keyedShuffle *keyedShuffle
	scope        scope
	key          keyFacts
}

// A keyedShuffle is a shuffle by key. With newMerger, its values are partial results of a combiner.
type keyedShuffle struct {
	shuffle   *plan.Node
	newMerger func() typed.Merger
}

// scope is the named step that is being applied, and where it was declared.
type scope struct{ name, site string }

// orStart returns u, or for a zero Chain one that fails the plan.
func (u *untypedChain) orStart() *untypedChain {
	if u != nil {
		return u
	}
	node := typed.Node(plan.Input, plan.Label{Operator: "Chain", Site: plan.Site("")}, typed.FlowOf[struct{}, struct{}](), nil)
	node.Err = errors.New("a zero Chain has no input; start from one, or from chain.Of")
	return &untypedChain{node: node}
}

func (u *untypedChain) last() *plan.Node { return u.orStart().node }

func (u *untypedChain) flow() *typed.Flow { return typed.FlowOfNode(u.last()) }

func (u *untypedChain) label(operator string) plan.Label {
	scope := u.orStart().scope
	return plan.Label{Operator: operator, Scope: scope.name, Site: plan.Site(scope.site)}
}

// then returns the chain that ends at a new node, in the same named step.
func (u *untypedChain) then(node *plan.Node) *untypedChain {
	return &untypedChain{node: node, scope: u.orStart().scope, key: u.keyAfter(node)}
}

// step returns the chain that ends at a node that makes records of each of u's.
func (u *untypedChain) step(operator string, flow *typed.Flow, bind typed.Binder, needs ...Need) *untypedChain {
	node := typed.Node(plan.Step, u.label(operator), flow, bind, u.last())
	node.Needs = needed(needs)
	// A Try can reach a per-task side that it does not list.
	node.Stateless = operator != "Try" && len(node.Needs) == len(needs)
	node.OneToOne = node.Stateless && slices.Contains([]string{"Map", "MapWith", "MapValues", "KeyBy", "AggregateAll"}, operator)
	node.Filters = operator == "Filter"
	node.CountsTaken = slices.Contains([]string{"Filter", "FlatMap", "FlatMapWith"}, operator)
	node.KeepsKeys = node.Filters || operator == "MapValues"
	return u.then(node)
}

func (u *untypedChain) also(nodes ...*plan.Node) *untypedChain {
	node := typed.Node(plan.Pass, u.label("Also"), u.flow(), nil, u.last())
	node.Also = nodes
	return u.then(node)
}

func (u *untypedChain) union(other *untypedChain) *untypedChain {
	both := u.then(typed.Node(plan.Union, u.label("Union"), u.flow(), nil, u.last(), other.last()))
	both.key = u.orStart().key.or(other.orStart().key)
	return both
}

// within returns u as it is inside a named step, and leave as it is outside the one that before is in.
func (u *untypedChain) within(inner scope) *untypedChain {
	entered := *u.orStart()
	if outer := entered.scope.name; outer != "" {
		inner.name = outer + "/" + inner.name
	}
	entered.scope = inner
	return &entered
}

func (u *untypedChain) leave(before *untypedChain) *untypedChain {
	left := *u.orStart()
	left.scope = before.orStart().scope
	return &left
}

// byKey returns a shuffle of u's records: the one they came from, if that will do.
func (u *untypedChain) byKey(label plan.Label) *keyedShuffle {
	if known := u.orStart().keyedShuffle; known != nil {
		return known
	}
	return &keyedShuffle{shuffle: typed.ByKey(label, u.last())}
}

// merger is set if u's keyed shuffle holds a combiner's partial results.
func (u *untypedChain) merger() func() typed.Merger {
	return lo.FromPtr(u.orStart().keyedShuffle).newMerger
}

//go:noinline
func rootsOf(all []Job) jobs {
	return lo.FlatMap(all, func(job Job, _ int) []*plan.Node { return job.roots() })
}
