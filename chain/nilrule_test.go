package chain_test

import (
	"database/sql"
	"math/big"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/writable"
)

func everyJoin(left, right chain.Chain[*int, string], nils ...chain.NilRule) map[string]chain.Chain[*int, string] {
	type maybe = chain.Maybe[string]
	inner := func(_ *int, a, b string) string { return a + b }
	outer := func(_ *int, a string, b maybe) string { return a + b.Value }
	return map[string]chain.Chain[*int, string]{
		"Join":              left.Join(right, inner, nils...),
		"LeftJoin":          left.LeftJoin(right, outer, nils...),
		"RightJoin":         left.RightJoin(right, func(_ *int, a maybe, b string) string { return a.Value + b }, nils...),
		"FullJoin":          left.FullJoin(right, func(_ *int, a, b maybe) string { return a.Value + b.Value }, nils...),
		"BroadcastJoin":     left.BroadcastJoin(right, inner, nils...),
		"BroadcastLeftJoin": left.BroadcastLeftJoin(right, outer, nils...),
	}
}

func TestAJoinOfNilKeysNeedsARule(t *testing.T) {
	type records = []chain.Pair[*int, string]
	l, r, both := pair[*int](nil, "L"), pair[*int](nil, "R"), pair(new(0), "AB")
	left, right := chain.Of(l, pair(new(0), "A")), chain.Of(r, pair(new(0), "B"))
	for name, unmatched := range map[string]records{"Join": nil, "LeftJoin": {l}, "RightJoin": {r}, "FullJoin": {l, r}, "BroadcastJoin": nil, "BroadcastLeftJoin": {l}} {
		for _, options := range everySetting {
			_, err := everyJoin(left, right)[name].Collect(t.Context(), options...)
			require.Error(t, err, name)
			assert.Regexp(t, "^"+name+" at .*chain.NilMatchesNothing.*chain.NilMatchesNil", err.Error())
		}
		assertGives(t, everyJoin(left, right, chain.NilMatchesNil)[name], pair[*int](nil, "LR"), both)
		assertGives(t, everyJoin(left, right, chain.NilMatchesNothing)[name], append(unmatched, both)...)
		assertGives(t, everyJoin(left, chain.Of(pair(new(0), "B")))[name], append(slices.DeleteFunc(unmatched, func(p chain.Pair[*int, string]) bool { return p == r }), both)...)

		_, err := everyJoin(left, right, chain.NilMatchesNil, chain.NilMatchesNothing)[name].Collect(t.Context())
		require.ErrorContains(t, err, "one rule at most")
	}
}

type reading int

func (r *reading) Absent() bool { return *r < 0 }

// joinsItself reports whether a key may match without a rule.
func joinsItself[K any](t *testing.T, key K) bool {
	c := chain.Of(pair(key, 0))
	_, err := c.Join(c, func(K, int, int) int { return 0 }).Collect(t.Context())
	if err != nil {
		require.ErrorContains(t, err, "NilMatchesNil")
	}
	return err == nil
}

func TestWhichKeysAreNil(t *testing.T) {
	type nested struct {
		When    time.Time
		Host    netip.Addr
		Size    big.Int
		Tags    []string
		parent  writable.Desc[*int]
		pair    [2]chain.Maybe[int]
		path    []**int
		reading reading
		name    sql.NullString
		parts   []nested
	}
	some := chain.Maybe[int]{OK: true}
	whole := func() nested {
		return nested{parent: writable.Descending(new(0)), pair: [2]chain.Maybe[int]{some, some}, name: sql.NullString{Valid: true}}
	}
	assert.True(t, joinsItself(t, whole()))
	for i, empty := range []func(*nested){
		func(k *nested) { k.parent.Value = nil },
		func(k *nested) { k.pair[1].OK = false },
		func(k *nested) { k.path = []**int{new(new(0)), new(*int)} },
		func(k *nested) { k.reading = -1 },
		func(k *nested) { k.name.Valid = false },
		func(k *nested) { k.parts = []nested{whole(), {}} },
	} {
		key := whole()
		empty(&key)
		assert.False(t, joinsItself(t, key), i)
	}
}

func TestAbsentKeysAreOneWhateverIsLeftInThem(t *testing.T) {
	type key struct {
		N    chain.Maybe[int]
		Name sql.NullString
	}
	stale := chain.Of(pair(key{N: chain.Maybe[int]{Value: 1}}, 1), pair(key{Name: sql.NullString{String: "a"}}, 2))
	assertGives(t, stale.Combine(func(a, b int) int { return a + b }), pair(key{}, 3))
	assertGives(t, stale.Join(chain.Of(pair(key{}, 10)), func(_ key, a, b int) int { return a + b }, chain.NilMatchesNil), pair(key{}, 11), pair(key{}, 12))
}
