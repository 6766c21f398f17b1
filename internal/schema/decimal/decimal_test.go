package decimal

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

func TestDecimalsAgreeWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		count, scale, target := big.NewInt(random.Int64()>>random.IntN(64)-random.Int64N(100)), random.IntN(25), random.IntN(19)
		count.Mul(count, big.NewInt(powersOfTen[random.IntN(19)]*int64(1-2*random.IntN(2))))
		d := FromBytes(new(big.Int).Mod(count, new(big.Int).Lsh(big.NewInt(1), 160)).FillBytes(make([]byte, 20)), scale)
		want, _ := new(big.Rat).SetString(fmt.Sprintf("%ve-%d", count, scale))
		require.Equal(t, want.FloatString(scale), d.String())

		scaled, exact := d.Rescale(target)
		require.Equal(t, new(big.Rat).Mul(want, big.NewRat(powersOfTen[target], 1)).IsInt(), exact, d)
		if exact {
			require.Equal(t, want.FloatString(target), scaled.String())
		}
		nearest, _ := want.Float64()
		printed, _ := new(big.Rat).SetString(fmt.Sprint(nearest))
		require.Equal(t, lo.T2(nearest, printed.Cmp(want) == 0), lo.T2(d.Float(64)), d)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"", ".", "-.", "-", "1.", "-.5", "+1.50", "1e3", "1.5E-20", "1e", "1.-5", "--1", "1_0", "0x10", "1e99999", "12345678901234567890.12"} {
		f.Add(text)
	}
	plain := regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Parse(text)
		if errors.Is(err, ErrRange) {
			return
		}
		require.Equal(t, plain.MatchString(text), err == nil)
		if err == nil {
			want, _ := new(big.Rat).SetString(text)
			require.Equal(t, want.FloatString(got.Scale), got.String())
		}
	})
}
