package shuffle

import (
	"sort"

	"github.com/samber/lo"
)

// A mark is a place in a run where reading can start. Every group key before
// it is at most its key, and every one from there on is at least its key.
type mark struct {
	key    string
	offset int64 // in the run's memory or file
	weight int64 // the run's weight before this place
}

const markMemory = 32

// An index is a run's marks, in order. The first is at the run's start.
type index []mark

func (x index) memory() int {
	return lo.SumBy(x, func(m mark) int { return markMemory + len(m.key) })
}

// thinned returns every other mark, in memory of its own.
func (x index) thinned() index {
	return lo.Times((len(x)+1)/2, func(i int) mark { return x[2*i] })
}

// below returns the last mark whose key is less than bound, or else the first.
func (x index) below(bound []byte) int {
	return max(0, sort.Search(len(x), func(i int) bool { return x[i].key >= string(bound) })-1)
}

// separator returns the shortest prefix of next that is greater than previous, or all of it if they are equal.
func separator(previous, next []byte) []byte {
	return next[:min(commonPrefix(previous, next)+1, len(next))]
}
