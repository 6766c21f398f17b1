package io

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
)

func listText(t *testing.T, path string, settings chain.Settings) (chain.Listing, error) {
	t.Helper()
	return lineInput("TextInput", path, chain.KeyPosition, nil, parseLine).list(t.Context(), settings)
}

func TestSplitSizes(t *testing.T) {
	for _, c := range []struct {
		files, size, splitSize int64
		workers, splits        int
	}{
		{files: 1, size: 10, splitSize: 1, workers: 1, splits: 10},
		{files: 1, size: 1 << 20, splitSize: 100_000, workers: 1, splits: 11},
		{files: 1, size: 1 << 20, splitSize: 4 << 20, workers: 2, splits: 8},
		{files: 1, size: 1 << 20, splitSize: 4 << 20, workers: 64, splits: 32},
		{files: 1, size: 20_000, splitSize: 4 << 20, workers: 64, splits: 1},
		{files: 400, size: 100, splitSize: 4 << 20, workers: 2, splits: 8},
	} {
		dir := t.TempDir()
		for i := range c.files {
			require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), make([]byte, c.size), 0o600))
		}
		listing, err := listText(t, dir, chain.Settings{Workers: c.workers, SplitSize: c.splitSize})
		require.NoError(t, err)
		sizes := lo.Map(listing.Splits, func(split chain.Split, _ int) int64 { return split.Size })
		assert.Len(t, sizes, c.splits, "%+v", c)
		assert.Equal(t, c.files*c.size, lo.Sum(sizes), "%+v", c)
		assert.LessOrEqual(t, lo.Max(sizes), c.splitSize, "%+v", c)
	}
}

func TestAClusterRefusesAStream(t *testing.T) {
	_, err := listText(t, "-", chain.Settings{Cluster: true})
	assert.ErrorContains(t, err, "standard input: a cluster cannot read a stream")
}
