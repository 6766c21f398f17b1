//go:build thorough

package examples

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func init() { programs = append(programs, "pagerank") }

// naiveRanks does so many rounds that their error is that of the floats.
func naiveRanks(edges [][2]int64) map[int64]float64 {
	degrees, ranks := map[int64]float64{}, map[int64]float64{}
	for _, e := range edges {
		degrees[e[0]]++
		ranks[e[0]], ranks[e[1]] = 0, 0
	}
	for range 200 {
		next, given := map[int64]float64{}, 0.0
		for _, e := range edges {
			next[e[1]] += 0.85 * ranks[e[0]] / degrees[e[0]]
			given += 0.85 * ranks[e[0]] / degrees[e[0]]
		}
		for node := range ranks {
			ranks[node] = next[node] + (1-given)/float64(len(ranks))
		}
	}
	return ranks
}

func TestPageRankMatchesANaiveOneUnderAnySettings(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 6))
	ids := lo.Times(50, func(int) int64 { return int64(r.Uint64()) })
	for name, edges := range map[string][][2]int64{
		"none":   nil,
		"a loop": {{7, 7}},
		"slow":   {{1, 2}, {2, 1}, {3, 1}, {3, 1}, {3, -4}},
		"sparse": lo.Times(200, func(int) [2]int64 { return [2]int64{ids[r.IntN(40)], ids[r.IntN(50)]} }),
		"dense":  lo.Times(25_000, func(int) [2]int64 { return [2]int64{r.Int64N(1 << r.IntN(14)), r.Int64N(1 << r.IntN(15))} }),
	} {
		text := []byte(strings.Join(lo.Map(edges, func(e [2]int64, _ int) string { return fmt.Sprintf("%d\t%d\n", e[0], e[1]) }), ""))
		got := run(t, inputs, "pagerank - -", "", text)
		require.Zero(t, got.code, got.stderr)
		assert.Equal(t, got, run(t, inputs, "pagerank - -", "", text, settings[1]...), name)
		want, distance, sum := naiveRanks(edges), 0.0, 0.0
		for line := range strings.Lines(got.stdout) {
			var node int64
			var rank float64
			lo.Must(fmt.Sscan(line, &node, &rank))
			distance, sum = distance+math.Abs(rank-want[node]), sum+rank
		}
		assert.Equal(t, len(want), strings.Count(got.stdout, "\n"), name)
		assert.Less(t, distance, 1e-5, name)
		assert.InDelta(t, min(len(edges), 1), sum, 1e-9, name)
	}
}
