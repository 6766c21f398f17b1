package scan

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMarksAreThoseOfAPlainSearch(t *testing.T) {
	var marks Marks
	rapid.Check(t, func(t *rapid.T) {
		set := Set{rapid.Make[[4]byte]().Draw(t, "bytes"), rapid.ByteMax(0x7f).Draw(t, "up to")}
		text := string(rapid.SliceOfN(rapid.OneOf(rapid.Byte(), rapid.SampledFrom(set.Bytes[:])), 0, 80).Draw(t, "start"))
		text += strings.Repeat("\xf0", rapid.IntRange(0, 150).Draw(t, "gap")) + text[:len(text)/2]
		marks = marks.Mark(text, &set)
		portable := make(Marks, len(marks))
		markByWords(portable, text, &set)
		portable[len(text)/8] |= 1 << (len(text) % 8)
		require.Equal(t, portable, marks)
		for at, next := len(text), 0; at >= 0; at-- {
			if at == len(text) || text[at] <= set.UpTo || slices.Contains(set.Bytes[:], text[at]) {
				next = at
			}
			require.Equal(t, next, marks.Next(at))
		}
	})
}

func TestDigitsAreReadAsByStrconv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		digits := rapid.StringMatching(`\d{0,20}`).Draw(t, "digits")
		value, end := Digits("x"+digits+rapid.StringMatching(`([/:é\x00 ].{0,9})?`).Draw(t, "after"), 1)
		digits = digits[:min(len(digits), 16)]
		want, _ := strconv.ParseUint(digits, 10, 64)
		require.Equal(t, want, value)
		require.Equal(t, 1+len(digits), end)
	})
}
