package chain_test

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/thence/thence/task"
)

// A keyType says, without the codec, what docs/types.md promises of a key.
type keyType[K any] struct {
	// of makes a key from any number from 0. Some are the same key, and yet can be told apart.
	of      func(int64) K
	compare func(a, b K) int
	// canonical is how the key comes back as a group's.
	canonical func(K) K
	// text differs for any two keys that can be told apart.
	text func(K) string
	// holdsNil is set for keys that can.
	holdsNil func(K) bool
}

func (t keyType[K]) isNil(k K) bool { return t.holdsNil != nil && t.holdsNil(k) }

// A valueType carries a number from 0, and sorts as that does.
type valueType[V any] struct {
	of     func(int64) V
	number func(V) int64
	add    func(a, b V) V
	// own is of, for a value that no other record shares.
	own func(int64) V
}

// shared gives the same value for a number each time, so that a change to one in place shows in others.
func (t valueType[V]) shared() valueType[V] {
	var made sync.Map
	return valueType[V]{number: t.number, add: t.add, own: t.of, of: func(n int64) V {
		v, _ := made.LoadOrStore(n, t.of(n))
		return v.(V)
	}}
}

func unchanged[T any](v T) T { return v }

var stringKeys = keyType[string]{of: stringKey, compare: strings.Compare, canonical: unchanged[string], text: unchanged[string]}

// stringKey makes keys that are empty, short, around the hash table's inline length, and long with a shared prefix.
func stringKey(n int64) string {
	prefixes := []string{"", "k", "\x00", "fourteen bytes", "\xff\xff", strings.Repeat("http://example.com/", 3)}
	if n%17 == 0 {
		return prefixes[n%6]
	}
	return prefixes[n%6] + fmt.Sprint(n)
}

var integerKeys = keyType[int64]{
	of:        func(n int64) int64 { return []int64{n, -n, n << 50, math.MinInt64 + n/5, math.MaxInt64 - n/5}[n%5] },
	compare:   cmp.Compare[int64],
	canonical: unchanged[int64],
	text:      func(k int64) string { return strconv.FormatInt(k, 10) },
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

type pointerKey struct {
	Group *int32
	Name  string
}

// pointerKeys are nil, hold a nil, or point at zeros. No two share an address.
var pointerKeys = keyType[*pointerKey]{
	of: func(n int64) *pointerKey {
		switch {
		case n%16 == 0:
			return nil
		case n%4 == 1:
			return &pointerKey{nil, stringKey(n / 8)}
		}
		return &pointerKey{new(int32(n%4 - 2 - n%7/6)), stringKey(n / 8)}
	},
	compare: func(a, b *pointerKey) int {
		switch {
		case a == nil || b == nil:
			return falseFirst(a != nil, b != nil)
		case a.Group == nil || b.Group == nil:
			return cmp.Or(falseFirst(a.Group != nil, b.Group != nil), strings.Compare(a.Name, b.Name))
		}
		return cmp.Or(cmp.Compare(*a.Group, *b.Group), strings.Compare(a.Name, b.Name))
	},
	canonical: unchanged[*pointerKey],
	holdsNil:  func(k *pointerKey) bool { return k == nil || k.Group == nil },
	text: func(k *pointerKey) string {
		switch {
		case k == nil:
			return "nil"
		case k.Group == nil:
			return "nil " + k.Name
		}
		return fmt.Sprint(*k.Group, " ", k.Name)
	},
}

var integerValues = valueType[int64]{of: unchanged[int64], number: unchanged[int64], add: task.Add[int64]}

// A box has its number twice, so that one that is half overwritten shows.
type box struct {
	N      *int64
	digits []byte
}

var boxValues = valueType[box]{
	of: func(n int64) box { return box{&n, strconv.AppendInt(nil, n, 10)} },
	number: func(b box) int64 {
		if string(b.digits) != strconv.FormatInt(*b.N, 10) {
			panic(fmt.Sprintf("a box has both %d and %q", *b.N, b.digits))
		}
		return *b.N
	},
	// It changes what its first argument points at, as a combiner may.
	add: func(a, b box) box {
		*a.N += *b.N
		return box{a.N, strconv.AppendInt(a.digits[:0], *a.N, 10)}
	},
}

// pointerValues have nil for 0.
var pointerValues = valueType[*box]{
	of: func(n int64) *box {
		if n == 0 {
			return nil
		}
		return new(boxValues.of(n))
	},
	number: func(b *box) int64 {
		if b == nil {
			return 0
		}
		return boxValues.number(*b)
	},
	add: func(a, b *box) *box {
		if a == nil || b == nil {
			return cmp.Or(a, b)
		}
		*a = boxValues.add(*a, *b)
		return a
	},
}
