package chain

import (
	"errors"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// A KeyRole is what a chain's keys are known to be. An output of columns writes them or leaves them out by it.
type KeyRole int

const (
	// KeyOther is any key that a function gave.
	KeyOther KeyRole = iota
	// KeyPosition is an offset or a row's number. It is not written, and cannot be joined on.
	// An [Input] says that it has such keys with the method KeyRole() KeyRole.
	KeyPosition
	// KeyGroup is what Aggregate or Combine grouped by, which their results need not hold.
	KeyGroup
)

// KeyRoleOf returns what a chain's keys are known to be. It is for those who implement outputs.
func KeyRoleOf[K, V any](c Chain[K, V]) KeyRole { return c.untyped.orStart().key.role }

// keyFacts are what is known of a chain's keys.
type keyFacts struct {
	role KeyRole
	// inValue says that each value is the record that KeyBy took its key from.
	inValue bool
	// somePositions says that some keys, if not all, are an input's.
	somePositions bool
}

// keyAfter returns what is known once a node has followed u.
func (u *untypedChain) keyAfter(node *plan.Node) keyFacts {
	before := u.orStart().key
	switch node.Operator {
	case "Filter", "Sample", "Limit", "SortByKey", "SortValues", "SortBy", "Distinct", "SemiJoin", "AntiJoin", "Also", "Trap":
		if node.Kind != plan.Rejects {
			return before
		}
	case "KeyBy":
		return keyFacts{inValue: true}
	case "MapValues":
		return keyFacts{role: lo.Ternary(before.role == KeyPosition, KeyPosition, KeyOther), somePositions: before.somePositions}
	case "Aggregate", "Combine":
		if before.role == KeyPosition || before.inValue && typed.FlowOfNode(node).SameValues(u.flow()) {
			return before
		}
		return keyFacts{role: KeyGroup, somePositions: before.somePositions}
	}
	return keyFacts{}
}

// or returns what holds for the records of two chains together.
func (k keyFacts) or(other keyFacts) keyFacts {
	if k == other {
		return k
	}
	grouped := k.role == KeyGroup || other.role == KeyGroup
	return keyFacts{role: lo.Ternary(grouped, KeyGroup, KeyOther), somePositions: k.hasPositions() || other.hasPositions()}
}

func (k keyFacts) hasPositions() bool { return k.role == KeyPosition || k.somePositions }

// refusePositions makes a join fail its plan if either side has kept the keys of its input.
func refusePositions(join *plan.Node, left, right *untypedChain) {
	if left.orStart().key.hasPositions() || right.orStart().key.hasPositions() {
		join.Err = errors.New("one side's keys are still the offsets or row numbers that its input gave: say what to join on with KeyBy")
	}
}
