package io_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

// With several workers, a big compressed file is decompressed beside its parser, whose blocks JSON reuses.
func TestABigCompressedFileIsReadAsOnOneWorker(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	type row struct{ Text string }
	var text strings.Builder
	var rows []row
	var rejects []string
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 40_000 {
		word := fmt.Sprintf("%x%x", random.Uint64(), random.Uint64())
		if i%5000 == 4999 {
			rejects = append(rejects, word+lo.Ternary(i%10_000 == 4999, "x", "\xff"))
			fmt.Fprintln(&text, rejects[len(rejects)-1])
		} else {
			rows = append(rows, row{word})
			fmt.Fprintf(&text, "{\"Text\":%q}\n", word)
		}
	}
	stored := gzipOf(text.String())
	whole, cut := inputFile(t, "whole.gz", stored), inputFile(t, "cut.gz", stored[:len(stored)-1000])
	for _, workers := range []chain.Option{chain.Workers(1), chain.Workers(4)} {
		good, bad := io.JSONLinesInput[row](whole).Trap(10)
		require.Equal(t, rows, inputValues(t, good, workers))
		require.Equal(t, rejects, lo.Map(inputValues(t, bad, workers), func(b chain.Bad, _ int) string { return string(b.Record) }))
		require.Equal(t, rows[:3], inputValues(t, io.JSONLinesInput[row](whole).Limit(3), workers))

		_, err := io.JSONLinesInput[row](whole).Collect(t.Context(), workers)
		require.ErrorContains(t, err, "whole.gz:5000:")
		_, err = io.TextInput(cut, io.Encoding("raw")).Collect(t.Context(), workers)
		require.ErrorContains(t, err, "cut.gz: the gzip data is truncated")

		report, err := io.TextInput(whole, io.Encoding("raw")).Then(io.TextOutput[int64, string](t.TempDir()+"/out")).Execute(t.Context(), workers)
		require.NoError(t, err)
		require.EqualValues(t, len(stored), report.Stages[0].BytesIn)
	}
}
