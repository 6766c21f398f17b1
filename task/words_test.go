package task_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thence/thence/task"
)

func FuzzWordsAreFields(f *testing.F) {
	f.Add("a b\u00a0c\xc2 \x85d\u2003" + strings.Repeat("e", 70))
	f.Fuzz(func(t *testing.T, text string) {
		require.Equal(t, slices.Collect(strings.FieldsSeq(text)), slices.Collect(task.Words(text)))
	})
}

func TestWordsAreFields(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	pieces := []string{" ", "a", "word", "é", "’", "\t", "\r\n", "\v\f", "\x08", "\x0e", "\x1f!", "\x00", "\xa0", "\x89", "\xc2", "\u0085", "\u00a0", "\u1680", "\u2028", "\u3000", strings.Repeat("x", 61)}
	for range 20_000 {
		var b strings.Builder
		for kinds, n := 1+r.IntN(len(pieces)), r.IntN(90); n > 0; n-- {
			b.WriteString(pieces[r.IntN(kinds)])
		}
		want, limit := strings.Fields(b.String()), 1+r.IntN(40)
		var got []string
		for word := range task.Words(b.String()) {
			got = append(got, word)
			if len(got) == limit {
				break
			}
		}
		require.True(t, slices.Equal(want[:min(limit, len(want))], got), "%q", b.String())
	}
}
