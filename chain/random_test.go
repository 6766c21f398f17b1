package chain_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/exec"
)

var randomChains = flag.Int("chains", 400, "how many random chains to run")

// tuned overrides the floors that keep real jobs off the engine's rarest paths.
func tuned(tuning exec.Tuning) chain.Option {
	return exec.Option(func(c *exec.Config) { c.Tuning = tuning })
}

func randomInput(r *rand.Rand) twin {
	keys := 1 + r.Int64N(1<<r.IntN(10))
	all := make([]record, r.IntN(1<<r.IntN(11)))
	for i := range all {
		all[i] = rec(keyOf(r.Int64N(keys)), r.Int64N(1000))
	}
	return twin{chain.Of(all...), all}
}

// randomGraph returns chains that share their parts in random ways, and how they were made.
func randomGraph(r *rand.Rand) (twins []twin, recipe []string) {
	names := slices.Sorted(maps.Keys(operators))
	twins = []twin{randomInput(r), randomInput(r)}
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
	return twins, recipe
}

func randomSettings(r *rand.Rand, tempDir string) []chain.Option {
	return []chain.Option{
		chain.Workers(1 + r.IntN(5)),
		// The least budget has room for the small sides of eight broadcast joins.
		chain.Memory(8 << 10 << r.IntN(1+r.IntN(14))),
		chain.SplitSize(1 << r.IntN(16)),
		chain.TempDir(tempDir),
		tuned(exec.Tuning{WorkerMemory: 1, RangeWeight: r.Int64N(3) << r.IntN(14), NoCombining: r.IntN(4) == 0}),
	}
}

func TestRandomChainsMatchTheReference(t *testing.T) {
	tempDir := t.TempDir()
	var spills int64
	for seed := range uint64(*randomChains) {
		r := rand.New(rand.NewPCG(seed, 1))
		twins, recipe := randomGraph(r)
		last, other := twins[len(twins)-1], twins[r.IntN(len(twins))]
		output := &memoryOutput{parts: r.IntN(5)}
		options := append(randomSettings(r, tempDir), chain.Progress(func(report chain.Report) {
			for _, stage := range report.Stages {
				spills += stage.Spills
			}
		}))

		got, err := last.chain.Also(other.chain.Write(output)).Collect(t.Context(), options...)

		require.NoError(t, err, "seed %d: %q", seed, recipe)
		require.True(t, slices.Equal(last.want, got), "seed %d: %q", seed, recipe)
		require.Equal(t, evenParts(other.want, max(output.parts, 1)), output.published, "seed %d: %q", seed, recipe)
	}
	require.Positive(t, spills)
}

func evenParts(all []record, parts int) (texts []string) {
	for left := parts; left > 0; left-- {
		n := (len(all) + left - 1) / left
		var text []byte
		for _, r := range all[:n] {
			text, _ = appendRow(text, r.Key, r.Value)
		}
		texts, all = append(texts, string(text)), all[n:]
	}
	return texts
}
