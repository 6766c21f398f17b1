package codec

import (
	"flag"
	"reflect"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/thence/thence/internal/mem"
)

// A struct of one number has the same bytes, and takes no loop.
func loopAgrees[N any](t *rapid.T) {
	numbers, boxed := rapid.SliceOf(rapid.Make[N]()).Draw(t, "numbers"), []struct{ N N }{}
	for _, n := range numbers {
		boxed = append(boxed, struct{ N N }{n})
	}
	quick, slow := lo.Must(Value(reflect.TypeOf(numbers))), lo.Must(Value(reflect.TypeOf(boxed)))
	encoded := lo.Must(quick.Append(nil, mem.AddressOf(&numbers)))
	require.Equal(t, lo.Must(slow.Append(nil, mem.AddressOf(&boxed))), encoded)
	encoded[rapid.IntRange(0, len(encoded)-1).Draw(t, "at")] ^= rapid.SampledFrom([]byte{0, 1, 0x40, 0x80}).Draw(t, "damage")
	numbers, boxed = nil, nil
	n, err := quick.Decode(encoded, mem.AddressOf(&numbers))
	wantN, wantErr := slow.Decode(encoded, mem.AddressOf(&boxed))
	require.Equal(t, []any{wantN, wantErr == nil}, []any{n, err == nil})
	if err == nil {
		require.Equal(t, lo.Must(slow.Append(nil, mem.AddressOf(&boxed))), lo.Must(quick.Append(nil, mem.AddressOf(&numbers))))
	}
}

func TestLoopsOverNumbersAgreeWithTheirPrograms(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	for _, check := range []func(*rapid.T){loopAgrees[int8], loopAgrees[int16], loopAgrees[int], loopAgrees[uint16], loopAgrees[uint32], loopAgrees[float32], loopAgrees[float64]} {
		rapid.Check(t, check)
	}
}
