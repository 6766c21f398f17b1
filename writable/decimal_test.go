package writable_test

import (
	"bytes"
	"math/big"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/thence/thence/writable"
)

var decimalTexts = rapid.StringMatching(`-?[0-9]{1,19}\.[0-9]{1,19}|-?[019]{1,38}|-?0\.[01]{1,38}|-?[0-3]\.[05]0?`)

func rational(text string) *big.Rat { return lo.Must(new(big.Rat).SetString(text)) }

// holds reports whether a number with at most 76 places has at most 38 digits and 38 places.
func holds(r *big.Rat) bool {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(r.FloatString(76), "-"), ".")
	fraction = strings.TrimRight(fraction, "0")
	return len(fraction) <= 38 && len(strings.TrimLeft(whole+fraction, "0")) <= 38
}

func TestDecimalsAgreeWithRationals(t *testing.T) {
	keys, values := lo.Must(writable.Key[writable.Decimal]()), lo.Must(writable.Value[writable.Decimal]())
	rapid.Check(t, func(t *rapid.T) {
		x, y := decimalTexts.Draw(t, "x"), decimalTexts.Draw(t, "y")
		a, b, p, q := lo.Must(writable.ParseDecimal(x)), lo.Must(writable.ParseDecimal(y)), rational(x), rational(y)
		check := func(want *big.Rat, compute func(writable.Decimal) writable.Decimal) {
			if !holds(want) {
				require.Panics(t, func() { compute(b) })
				return
			}
			require.Zero(t, want.Cmp(rational(compute(b).String())), "%v", want)
		}
		check(new(big.Rat).Add(p, q), a.Add)
		check(new(big.Rat).Sub(p, q), a.Sub)
		check(new(big.Rat).Mul(p, q), a.Mul)
		require.Equal(t, lo.T2(p.Float64()).A, a.Float64())
		require.Equal(t, p.Cmp(q), a.Cmp(b))
		require.Equal(t, p.Cmp(q) == 0, a == b)
		require.Equal(t, p.Cmp(q), bytes.Compare(lo.Must(keys.Append(nil, a)), lo.Must(keys.Append(nil, b))))
		for _, codec := range []writable.Codec[writable.Decimal]{keys, values} {
			back, _, err := codec.Decode(lo.Must(codec.Append(nil, a)))
			require.NoError(t, err)
			require.Equal(t, a, back)
		}
	})
}

func TestDecimalsRoundHalvesAwayFromZero(t *testing.T) {
	for text, want := range map[string]string{"2.345": "2.35", "-2.345": "-2.35", "2.3449": "2.34", "-0.004": "0", "9.995": "10"} {
		assert.Equal(t, want, lo.Must(writable.ParseDecimal(text)).Round(2).String())
	}
	assert.Equal(t, "0.6667", writable.NewDecimal(2, 0).Div(writable.NewDecimal(30, 1), 4).String())
	for _, text := range []string{"", "1,5", "NaN", "1e38", "1e-39", "1e999999"} {
		_, err := writable.ParseDecimal(text)
		assert.Error(t, err, text)
	}
}
