package chain_test

import (
	"errors"
	"math"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

// splitMix is the generator SplitMix64, as Vigna's splitmix64.c has it.
type splitMix uint64

func (s *splitMix) next() uint64 {
	*s += 0x9e3779b97f4a7c15
	z := uint64(*s)
	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9
	z = (z ^ (z >> 27)) * 0x94d049bb133111eb
	return z ^ (z >> 31)
}

func (s *splitMix) draw() float64 { return math.Ldexp(float64(s.next()>>11), -53) }

func TestASampleDrawsEqualRecordsIndependently(t *testing.T) {
	const n = 10_000
	equal := numbers(n).Map(func(int, int) (int, int) { return 7, 7 })
	for _, fraction := range []float64{0, 0.02, 0.5, 1} {
		got, err := equal.Sample(fraction, 1).Collect(t.Context())
		require.NoError(t, err)
		assert.InDelta(t, n*fraction, len(got), 4*math.Sqrt(n*fraction*(1-fraction)), "within four standard deviations")
	}
	halves := lo.Times(2, func(seed int) []chain.Pair[int, int] {
		return lo.Must(numbers(n).Sample(0.5, uint64(seed)).Collect(t.Context()))
	})
	assert.InDelta(t, n/4, len(lo.Intersect(halves...)), 4*math.Sqrt(n*0.25*0.75), "neighbouring seeds are unrelated")
}

func TestATrapTakesAFailedBatchWholeAtThePlaceOfItsFirstRecord(t *testing.T) {
	path := writeFile(t, t.TempDir(), "in", "a\nb\nc\nd\ne\n")
	good, bad := io.TextInput(path).Batch(2).Try(func(_ *chain.Context, n int64, batch []chain.Pair[int64, string], emit func(int64, int)) error {
		emit(n, len(batch))
		return lo.Ternary(n == 2, errors.New("refused"), nil)
	}).Trap(1)
	assertGives(t, good, pair(int64(1), 2), pair(int64(3), 1))
	assertGives(t, bad, pair(chain.Place{File: path, Offset: 4}, chain.Bad{Line: 3, Cause: "refused", Record: "2\t" + `[{"Key":4,"Value":"c"},{"Key":6,"Value":"d"}]`}))
}

func TestArgumentsOutOfRangeAreRefused(t *testing.T) {
	for complaint, job := range map[string]chain.Job{
		"Sample(1.5) at":  numbers(1).Sample(1.5, 0),
		"must be from 0":  numbers(1).Sample(math.NaN(), 0),
		"least 1 record":  numbers(1).Batch(0),
		"least 1 call":    numbers(1).TryConcurrently(0, echo),
		"counted first: ": numbers(1).MapValues(func(int) any { return nil }).Sample(1, 0),
	} {
		_, err := numbers(0).Also(job).Collect(t.Context())
		assert.ErrorContains(t, err, complaint)
	}
}
