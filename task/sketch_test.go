package task_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/faulttest/effort"
	"github.com/thence/thence/internal/mem/footprint"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

// A change to these breaks a promise to users. They are from a second implementation, in Python.
func TestApproximateCountsNeverChange(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	assert.EqualValues(t, 50_193, folded(r, task.ApproxCountDistinct[int], lo.Range(50_000)...))
	assert.EqualValues(t, 5029, folded(r, task.ApproxCountDistinct[float64], lo.Times(5000, func(i int) float64 { return float64(i) / 4 })...))
	assert.EqualValues(t, 19_915, folded(r, task.ApproxCountDistinct[string], lo.Times(20_000, func(i int) string { return fmt.Sprint("customer-", i) })...))
}

func TestApproximateCountsDependOnTheSetAlone(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, n := range []int{0, 1, 3, 4, 100, 1535, 1536, 1537, 1600, 3000, 7000} {
		values := lo.Times(n, func(int) int { return r.Int() })
		want := folded(r, task.ApproxCountDistinct[int], values...)
		assert.InDelta(t, n, want, lo.Ternary(n <= 1536, 0, 0.03*float64(n)))
		for range 10 {
			require.Equal(t, want, folded(r, task.ApproxCountDistinct[int], slices.Concat(values, values[:r.IntN(n+1)])...), n)
		}
	}
}

func TestApproximateCountsTellValuesApartAsKeysDo(t *testing.T) {
	r, noon := rand.New(rand.NewPCG(5, 6)), time.Date(2020, 1, 1, 12, 0, 0, 0, time.FixedZone("", 3600))
	assert.EqualValues(t, 3, folded(r, task.ApproxCountDistinct[float64], 0, math.Copysign(0, -1), math.NaN(), -math.NaN(), math.Inf(1)))
	assert.EqualValues(t, 1, folded(r, task.ApproxCountDistinct[time.Time], noon, noon.UTC()))
	assert.EqualValues(t, 4, folded(r, task.ApproxCountDistinct[string], "", "\x00", "\x00\x00", "12345678", ""))
	assert.Error(t, task.ApproxCountDistinct[map[int]int]().Err)
}

// relativeErrors returns those of a growing count, at sizes on both sides of where HyperLogLog is known to be biased.
func relativeErrors[V any](value func(i int) V) (errors []float64) {
	fold := task.ApproxCountDistinct[V]()
	var sketch task.Sketch
	for n, next, last := 1, 2000, effort.Size(170_000, 5_000_000); n <= last; n++ {
		sketch = fold.Add(sketch, value(n))
		if n == next {
			errors, next = append(errors, float64(fold.Result(sketch))/float64(n)-1), 3*n
		}
	}
	return errors
}

func TestApproximateCountsHaveTheStatedError(t *testing.T) {
	var all []float64
	for seed := range 4 {
		r := rand.New(rand.NewPCG(7, uint64(seed)))
		start := r.IntN(1 << 30)
		all = slices.Concat(all,
			relativeErrors(func(i int) int { return start + i }),
			relativeErrors(func(i int) int { return -i << (8 * seed) }),
			relativeErrors(func(i int) float64 { return float64(start+i) / 100 }),
			relativeErrors(func(int) float64 { return math.Ldexp(r.NormFloat64(), r.IntN(2000)-1000) }),
			relativeErrors(func(i int) string { return fmt.Sprint("https://example.com/", start+i, "/index.html") }))
	}
	assert.Less(t, math.Sqrt(lo.MeanBy(all, func(e float64) float64 { return e * e })), 0.0085)
	assert.InDelta(t, 0, lo.Mean(all), 0.003)
	assert.Less(t, max(slices.Max(all), -slices.Min(all)), 0.03)
}

func TestApproximateQuantilesAreTheExactOnesRounded(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	edges := []float64{0, math.Inf(1), math.Inf(-1), math.MaxFloat64, -math.MaxFloat64, 5e-324, 0x1p-1022, 1, -127, 129}
	qs := lo.Times(101, func(i int) float64 { return float64(i) / 100 })
	for name, draw := range map[string]func(*rand.Rand) float64{
		"uniform": (*rand.Rand).Float64, "normal": (*rand.Rand).NormFloat64,
		"long tail":   func(r *rand.Rand) float64 { return math.Floor(1 / r.Float64()) },
		"narrow":      func(r *rand.Rand) float64 { return 1e9 + r.Float64() },
		"every scale": func(r *rand.Rand) float64 { return math.Ldexp(r.NormFloat64(), r.IntN(2100)-1075) },
		"subnormal":   func(r *rand.Rand) float64 { return math.Float64frombits(r.Uint64() >> (11 + r.IntN(53))) },
		"edges":       func(r *rand.Rand) float64 { return edges[r.IntN(len(edges))] },
	} {
		for _, n := range []int{1, 2, 7, 300, effort.Size(10_000, 1_000_000)} {
			source := rand.New(rand.NewPCG(11, uint64(n)))
			values := lo.Times(n, func(int) float64 { return draw(source) })
			got := folded(r, task.ApproxQuantiles[float64](qs...), values...)
			slices.Sort(values)
			finite := lo.Reject(values, func(v float64, _ int) bool { return math.IsInf(v, 0) })
			for percent, q := range qs {
				exact := values[max((percent*n+99)/100, 1)-1]
				want, _ := new(big.Float).SetMode(big.ToNearestAway).SetPrec(7).SetFloat64(exact).Float64()
				if q == 0 || q == 1 || math.IsInf(exact, 0) {
					want = exact
				} else {
					want = min(max(want, finite[0]), finite[len(finite)-1])
				}
				require.Equal(t, want, got[percent], "%s, %d values, q = %v", name, n, q)
				require.True(t, want == exact || math.Abs(want/exact-1) < 0.008, "%v for %v", want, exact)
			}
		}
	}
}

func TestApproximateQuantilesOfOtherNumbers(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 14))
	assert.Equal(t, []float64{0, 1 << 63, 1 << 64}, folded(r, task.ApproxQuantiles[uint64](0, 0.5, 1), 0, math.MaxUint64, 1<<63+1))
	assert.Equal(t, []float64{19.99}, folded(r, task.ApproxQuantiles[writable.Decimal](0.5), lo.Must(writable.ParseDecimal("19.99"))))
	assert.Equal(t, "[0 0 0]", fmt.Sprint(folded(r, task.ApproxQuantiles[float64](0, 0.5, 1), math.Copysign(0, -1))))
}

func TestSketchesAreSmallAndBounded(t *testing.T) {
	size := func(add func(task.Sketch, float64) task.Sketch, n int, value func(i int) float64) int {
		var sketch task.Sketch
		for i := range n {
			sketch = add(sketch, value(i))
		}
		return footprint.Of(reflect.ValueOf(sketch), math.MaxInt)
	}
	const overhead = 8
	count, quantiles := task.ApproxCountDistinct[float64]().Add, task.ApproxQuantiles[float64](0.5)().Add
	whole := func(i int) float64 { return float64(i + 1) }
	assert.LessOrEqual(t, size(count, 3, whole), 32+overhead)
	assert.LessOrEqual(t, size(quantiles, 3, whole), 32+overhead)
	assert.LessOrEqual(t, size(count, 100_000, whole), 16<<10+overhead)
	assert.LessOrEqual(t, size(quantiles, 100_000, whole), 5*5<<10)
	assert.LessOrEqual(t, size(quantiles, 1<<19, func(i int) float64 { return math.Float64frombits(uint64(i) << 45) }), 4<<20+overhead)
}
