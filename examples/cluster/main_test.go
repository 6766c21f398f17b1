//go:build thorough

package main

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

func needServers(t *testing.T) {
	for _, variable := range []string{"THENCE_SPARK_MASTER", "THENCE_HDFS", "THENCE_S3"} {
		if os.Getenv(variable) == "" {
			t.Skip(variable + " is not set")
		}
	}
}

func TestAWordCountOnSparkGoesFromHDFSToS3(t *testing.T) {
	needServers(t)
	ctx, name, dir := t.Context(), "/cluster-"+rand.Text(), t.TempDir()
	in, out := os.Getenv("THENCE_HDFS")+name, os.Getenv("THENCE_S3")+name+"/words"
	defer func() {
		for _, path := range []string{in, vfs.Dir(out)} {
			require.NoError(t, lo.Must(vfs.For(ctx, path)).RemoveAll(ctx, path))
		}
	}()
	counts := map[string]int{}
	lines := lo.Times(60_000, func(i int) chain.Pair[string, string] {
		first, second := fmt.Sprint("w", i*i%40_009), fmt.Sprint("é", i%97)
		counts[first]++
		counts[second]++
		return chain.Pair[string, string]{Key: first, Value: second}
	})
	_, err := chain.Of(lines...).Then(io.TextOutput[string, string](in, io.Parts(3))).Execute(ctx)
	require.NoError(t, err)
	program, report := filepath.Join(dir, "cluster"), filepath.Join(dir, "report.json")
	output, err := exec.CommandContext(ctx, "go", "build", "-o", program, ".").CombinedOutput()
	require.NoError(t, err, "%s", output)

	output, err = exec.CommandContext(ctx, program, "-spark", os.Getenv("THENCE_SPARK_MASTER"), "-report", report, in+"/part-*", out).CombinedOutput()

	require.NoError(t, err, "%s", output)
	rows, err := io.TextInput(out).Collect(ctx)
	require.NoError(t, err)
	want := lo.Map(slices.Sorted(maps.Keys(counts)), func(word string, _ int) string { return fmt.Sprint(word, "\t", counts[word]) })
	require.True(t, slices.Equal(want, lo.Map(rows, func(row chain.Pair[int64, string], _ int) string { return row.Value })))
	shown := string(output) + string(lo.Must(os.ReadFile(report)))
	require.False(t, strings.Contains(shown, os.Getenv("AWS_SECRET_ACCESS_KEY")) || strings.Contains(shown, os.Getenv("AWS_ACCESS_KEY_ID")))
}
