package chain_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/faulttest/effort"
)

var randomChains = flag.Int("chains", lo.Ternary(effort.Thorough, 120, 30), "how many random chains to run for each type of record")

// tuned overrides the floors that keep real jobs off the engine's rarest paths.
func tuned(tuning exec.Tuning) chain.Option {
	return exec.Option(func(c *exec.Config) { c.Tuning = tuning })
}

const mostWorkers = 64

func TestRandomChainsMatchTheReference(t *testing.T) {
	t.Run("string", func(t *testing.T) { checkRandomChains(t, stringKeys, integerValues) })
	t.Run("integer", func(t *testing.T) { checkRandomChains(t, integerKeys, pointerValues) })
	t.Run("pointer", func(t *testing.T) { checkRandomChains(t, pointerKeys, pointerValues) })
}

func checkRandomChains[K, V any](t *testing.T, keys keyType[K], values valueType[V]) {
	tempDir := t.TempDir()
	var spills int64
	var pauses pauses
	for seed := range uint64(lo.Ternary(testing.Short(), *randomChains/2, *randomChains)) {
		r := rand.New(rand.NewPCG(seed, uint64(stringKeys.digest(t.Name()))))
		workers, leastRecords := 1+r.IntN(lo.Ternary(seed%4 == 1, mostWorkers, 5)), 0
		if seed%6 == 0 {
			workers, leastRecords = mostWorkers, 4*mostWorkers
		}
		inChain := values.shared()
		if workers > 5 {
			inChain.number = func(v V) int64 { return pauses.at(values.number(v)) }
		}
		twins, recipe, counts := randomGraph(r, keys, inChain, leastRecords)
		last, other := twins[len(twins)-1], twins[r.IntN(len(twins))]
		output := rowOutput[K, V]{&memoryOutput{parts: r.IntN(5)}, keys, values}
		if seed%6 == 0 { // The other chains may give some workers nothing to do.
			last.chain = last.chain.Also(twins[0].chain.MapValues(inChain.number))
		}

		synctest.Test(t, func(t *testing.T) {
			got, report, err := collectReport(t, last.chain.Also(other.chain.Write(output)), randomSettings(r, workers, tempDir)...)

			story := fmt.Sprintf("seed %d, on %d workers: %q", seed, workers, recipe)
			require.NoError(t, err, story)
			require.Equal(t, workers, report.Workers, story)
			gotRecords := lo.Map(got, func(p chain.Pair[K, V], _ int) record[K] { return record[K]{p.Key, values.number(p.Value)} })
			require.Equal(t, keys.evenParts(last.want, 1), keys.evenParts(gotRecords, 1), story)
			require.Equal(t, keys.evenParts(other.want, max(output.parts, 1)), output.published, story)
			counts.check(t, report, story)
			spills += lo.SumBy(report.Stages, func(stage chain.Stage) int64 { return stage.Spills })
		})
	}
	require.Positive(t, spills)
	require.Equal(t, mostWorkers, pauses.most, "the most workers that were in a task at once")
}

// pauses keep a few cores' workers from taking every task before the others have
// started. A bubble's clock waits for them all, and takes no real time.
type pauses struct {
	mu        sync.Mutex
	now, most int
}

// at returns n, after a pause for some.
func (p *pauses) at(n int64) int64 {
	if n%2 == 1 {
		p.count(1)
		time.Sleep(time.Duration(1 + n%3))
		p.count(-1)
	}
	return n
}

func (p *pauses) count(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.now += change
	p.most = max(p.most, p.now)
}

func randomInput[K, V any](r *rand.Rand, keys keyType[K], values valueType[V], leastRecords int) twin[K, V] {
	count := 1 + r.Int64N(1<<r.IntN(10))
	want := lo.Times(max(leastRecords, r.IntN(1<<r.IntN(11))), func(int) record[K] { return record[K]{keys.of(r.Int64N(count)), r.Int64N(1000)} })
	if len(want)%8 == 7 {
		return twin[K, V]{chain.FromSeq(func(yield func(K, V) bool) {
			for i := 0; i < len(want) && yield(want[i].key, values.of(want[i].n)); i++ {
			}
		}), want}
	}
	return twin[K, V]{chain.Of(lo.Map(want, func(r record[K], _ int) chain.Pair[K, V] { return pair(r.key, values.of(r.n)) })...), want}
}

// randomGraph returns chains that share their parts in random ways, and how they were made.
func randomGraph[K, V any](r *rand.Rand, keys keyType[K], values valueType[V], leastRecords int) (twins []twin[K, V], recipe []string, counts reckoning) {
	return extendGraph(r, keys, values, randomInput(r, keys, values, leastRecords), randomInput(r, keys, values, leastRecords))
}

func extendGraph[K, V any](r *rand.Rand, keys keyType[K], values valueType[V], twins ...twin[K, V]) (_ []twin[K, V], recipe []string, counts reckoning) {
	operators := reckonedOperators(keys, values, &counts)
	names := slices.Sorted(maps.Keys(operators))
	for range 1 + r.IntN(8) {
		a, b, name := len(twins)-1, r.IntN(len(twins)), names[r.IntN(len(names))]
		if r.IntN(3) == 0 {
			a = r.IntN(len(twins))
		}
		if next := operators[name](r, twins[a], twins[b]); len(next.want) <= 3000 {
			recipe = append(recipe, fmt.Sprintf("%d = %s(%d, %d)", len(twins), name, a, b))
			twins = append(twins, next)
		}
	}
	return twins, recipe, counts
}

func randomSettings(r *rand.Rand, workers int, tempDir string) []chain.Option {
	return []chain.Option{
		chain.Workers(workers),
		// The least budget has room for the small sides of eight broadcast joins.
		chain.Memory(8 << 10 << r.IntN(1+r.IntN(14))),
		chain.SplitSize(1 << r.IntN(16)),
		chain.TempDir(tempDir),
		tuned(exec.Tuning{WorkerMemory: 1, RangeWeight: r.Int64N(3) << r.IntN(14), NoCombining: r.IntN(4) == 0}),
	}
}

// A rowOutput is a memoryOutput for any type of record.
type rowOutput[K, V any] struct {
	*memoryOutput
	keys   keyType[K]
	values valueType[V]
}

func (o rowOutput[K, V]) Encoder(chain.Settings) (func([]byte, K, V) ([]byte, error), error) {
	return func(dst []byte, k K, v V) ([]byte, error) { return appendRow(dst, o.keys.text(k), o.values.number(v)) }, nil
}

func (t keyType[K]) evenParts(all []record[K], parts int) (texts []string) {
	for left := parts; left > 0; left-- {
		n := (len(all) + left - 1) / left
		var text []byte
		for _, r := range all[:n] {
			text, _ = appendRow(text, t.text(r.key), r.n)
		}
		texts, all = append(texts, string(text)), all[n:]
	}
	return texts
}
