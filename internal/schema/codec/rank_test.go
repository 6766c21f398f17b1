package codec

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/mem"
)

func TestAKeyOfGreaterRankIsGreater(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	float := func() float64 {
		return []float64{math.NaN(), math.Inf(-1), 0, math.Copysign(0, -1), r.NormFloat64()}[min(r.IntN(9), 4)]
	}
	for _, draw := range []func() any{
		func() any { return int8(anyBits(r)) }, func() any { return int32(anyBits(r)) }, func() any { return int64(anyBits(r)) },
		func() any { return uint8(anyBits(r)) }, func() any { return anyBits(r) }, func() any { return r.IntN(2) == 0 },
		func() any { return float() }, func() any { return float32(float()) }, func() any { return time.Unix(0, int64(anyBits(r))) },
		func() any { return "\x00\x00\x01\xffaaaaaaaaaab"[r.IntN(6):][:r.IntN(10)] }, func() any { return [2]byte{byte(r.Int()), byte(r.Int())} },
	} {
		key := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "A", Type: reflect.TypeOf(draw())}, {Name: "B", Type: reflect.TypeFor[int8]()}}))
		coder, a := lo.Must(Key(key.Type().Elem())), mem.AddressAt(key.UnsafePointer())
		rank, told := coder.Ranker(a), 0
		next := func() (uint64, []byte) {
			key.Elem().Field(0).Set(reflect.ValueOf(draw()))
			key.Elem().Field(1).SetInt(r.Int64N(9) - 4)
			return rank(), lo.Must(coder.Append(nil, a))
		}
		for range 500 {
			firstRank, first := next()
			if secondRank, second := next(); firstRank > secondRank {
				require.Positive(t, bytes.Compare(first, second), "%T: %x, %x", draw(), first, second)
				told++
			}
		}
		assert.Greater(t, told, 100, "%T", draw())
	}
	assert.Nil(t, lo.Must(Key(reflect.TypeFor[*int]())).Ranker(mem.Address{}))
}
