package schema

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

func TestNumbersAndTimesAreSpelledAsByTheStandardLibrary(t *testing.T) {
	same := func(want string, got []byte) {
		if "x"+want != string(got) {
			require.Equal(t, "x"+want, string(got))
		}
	}
	r, short := rand.New(rand.NewPCG(1, 2)), 0
	for i := range 100_000 {
		power := uint64(math.Pow10(r.IntN(20)))
		n := [...]uint64{r.Uint64() >> r.IntN(65), power - 1, power, r.Uint64N(1000) * power, 1 << 63}[i%5]
		same(strconv.FormatUint(n, 10), appendUint([]byte("x"), n))
		same(strconv.FormatInt(-int64(n), 10), appendInt([]byte("x"), -int64(n)))

		f := math.Copysign(float64(n)/math.Pow10(r.IntN(12)), r.NormFloat64())
		for _, f := range []float64{f, math.Nextafter(f, 0), math.Float64frombits(n), math.NaN(), math.Inf(-1)} {
			if got, ok := appendShortFloat([]byte("x"), f); ok {
				want := strconv.FormatFloat(f, 'f', -1, 64)
				same(want+lo.Ternary(strings.Contains(want, "."), "", ".0"), got)
				short++
			}
		}

		at := time.Date(r.IntN(10_000), 1, 1, 0, 0, r.IntN(365*86400), int(n%1e9), time.FixedZone("", r.IntN(3)*1800))
		same(at.Format(time.RFC3339Nano), lo.Must(appendTime([]byte("x"), at, "")))
		same(at.Format(time.DateOnly), lo.Must(appendDate([]byte("x"), time.Date(at.Year(), at.Month(), at.Day(), 0, 0, 0, 0, at.Location()), "")))
	}
	require.Greater(t, short, 30_000)
}
