//go:build thorough

package writable_test

import (
	"math/big"
	"time"

	"github.com/thence/thence/writable"
)

func init() {
	subjects = append(subjects,
		keyAndValue[bool](), keyAndValue[int8](), keyAndValue[int32](), keyAndValue[uint64](), keyAndValue[float32](), keyAndValue[name](), keyAndValue[[]byte](),
		keyAndValue[time.Time](), keyAndValue[writable.Null](), keyAndValue[[]writable.Null](), keyAndValue[*writable.Null](),
		keyAndValue[**int](), keyAndValue[[]string](), keyAndValue[[2][]int16](), keyAndValue[[]bool](), keyAndValue[big.Int](),
		keyAndValue[struct{ a *struct{ b []string } }](),
		keyAndValue[writable.Desc[string]](), keyAndValue[writable.Desc[float64]](), keyAndValue[writable.Desc[numbers]](),
		keyAndValue[writable.Desc[standard]](), keyAndValue[writable.Desc[writable.Null]](), valueOnly[map[string]string](),
	)
}
