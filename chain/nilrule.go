package chain

import (
	"errors"
	"slices"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
)

// A NilRule says what a join does with a key that is or holds a nil: a nil
// pointer, an absent [Maybe], a value whose method Absent reports true, or a
// null of package database/sql. A join that has no rule fails if both sides have such a key.
type NilRule int

// The rules.
const (
	// NilMatchesNothing is SQL's rule. An outer join keeps such records,
	// unmatched: a key's left ones, then its right ones.
	NilMatchesNothing NilRule = iota + 1
	// NilMatchesNil makes nil a key like any other.
	NilMatchesNil
)

var errNilKeys = errors.New("both sides have this key, which is or holds a nil pointer or an absent value: " +
	"end the join's arguments with chain.NilMatchesNothing, as in SQL, or with chain.NilMatchesNil")

var errNilTime = errors.New("a record's time is or holds a nil pointer or an absent value: " +
	"end the join's arguments with chain.NilMatchesNothing, as in SQL, or with chain.NilMatchesNil, which sorts nil first")

func checkNilRules(rules []NilRule) error {
	if len(rules) > 1 || len(rules) == 1 && rules[0] != NilMatchesNothing && rules[0] != NilMatchesNil {
		return errors.New("a join takes one rule at most: chain.NilMatchesNothing or chain.NilMatchesNil")
	}
	return nil
}

type nilRules []NilRule

// bar returns a function that reports whether the key that both sides have, where key
// points, must not match; without a rule, op has then failed. It is nil if every key may.
func (rules nilRules) bar(w *exec.Worker, op *plan.Op, key any) func() bool {
	return rules.barWith(errNilKeys, w, op, key)
}

// barTime is bar for the time of an as-of join's record.
func (rules nilRules) barTime(w *exec.Worker, op *plan.Op, time any) func() bool {
	return rules.barWith(errNilTime, w, op, time)
}

func (rules nilRules) barWith(refusal error, w *exec.Worker, op *plan.Op, key any) func() bool {
	cell := typed.NewCell(key)
	isNil := cell.NilTest()
	switch {
	case isNil == nil || slices.Contains(rules, NilMatchesNil):
		return nil
	case slices.Contains(rules, NilMatchesNothing):
		return isNil
	}
	return func() bool { return isNil() && !w.FailRecord(op, cell.Text(), refusal) }
}
