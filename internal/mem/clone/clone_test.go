package clone

import (
	"io"
	"math/big"
	"net/netip"
	"os"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func copyOf[T any](v T) T {
	new(Cloner).Detach(reflect.ValueOf(&v).Elem())
	return v
}

func TestACopySharesNothingThatCanBeRefilled(t *testing.T) {
	type record struct {
		none, empty []int
		grid        [1][]*int
		byName      map[string]any
		size        *big.Int
	}
	build := func() record {
		return record{nil, []int{}, [1][]*int{{new(1), nil}}, map[string]any{"a": []byte("b"), "c": nil}, big.NewInt(5)}
	}
	original := build()
	made := copyOf(original)
	*original.grid[0][0], original.byName["a"].([]byte)[0], original.byName["c"] = 2, 'x', 3
	original.size.SetInt64(6)
	assert.Equal(t, build(), made)
}

func TestACopyKeepsItsCycles(t *testing.T) {
	type link struct{ next *link }
	ring := new(link)
	ring.next = &link{ring}
	made := copyOf(ring)
	assert.NotSame(t, ring, made)
	assert.Same(t, made, made.next.next)

	self := map[string]any{}
	self["self"] = self
	inner := copyOf(self)["self"].(map[string]any)
	inner["new"] = 1
	assert.Len(t, inner["self"], 2)
	assert.Len(t, self, 1)
}

func TestWhatHasAnIdentityIsShared(t *testing.T) {
	for _, v := range []any{io.EOF, os.Stdin, time.Local, time.Now(), netip.MustParseAddr("::1"), reflect.TypeFor[int](), new(struct{ sync.Mutex })} {
		assert.True(t, v == copyOf(v), "%T", v)
	}
}

func TestOnlyWhatCanBeRefilledIsMutable(t *testing.T) {
	assert.False(t, Mutable(reflect.TypeFor[struct {
		Name string
		When [2]time.Time
		Host netip.Addr
	}]()))
	assert.False(t, CanKeep(reflect.TypeFor[map[string]int](), reflect.TypeFor[[]int]()))
}
