//go:build thorough

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/job"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

// Given a master, the test binary is a program that keeps up datasets: the driver, and so also its workers.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "-spark") {
		job.Main("FOLDER...", func(ctx context.Context, folders []string) error {
			return keepUp(ctx, folders, visit{"tue", 4}, visit{"a/b", 5}, visit{"tue", 6})
		})
	}
	m.Run()
}

type visit struct {
	Day string
	N   int
}

// keepUp writes to two datasets in each folder. It appends to one, and in the other replaces all days but Monday.
func keepUp(ctx context.Context, folders []string, visits ...visit) error {
	records := chain.Of(lo.Map(visits, func(v visit, _ int) chain.Pair[struct{}, visit] { return chain.Pair[struct{}, visit]{Value: v} })...)
	day := func(_ struct{}, v visit) string { return v.Day }
	owned := io.Partitions("day", func(day string) bool { return day != "mon" || day == visits[0].Day })
	for _, folder := range folders {
		records = records.
			Then(io.CSVOutput[struct{}, visit](folder+"/added", io.Append(), io.Parts(2)).PartitionBy("day", day)).
			Then(io.CSVOutput[struct{}, visit](folder+"/redone", io.ReplacePartitions(), owned).PartitionBy("day", day))
	}
	_, err := records.Execute(ctx)
	return err
}

func TestSparkKeepsUpDatasetsInHDFSAndS3(t *testing.T) {
	needServers(t)
	ctx, name := t.Context(), "/datasets-"+rand.Text()
	folders := []string{os.Getenv("THENCE_HDFS") + name, os.Getenv("THENCE_S3") + name}
	require.NoError(t, keepUp(ctx, folders, visit{"mon", 1}, visit{"tue", 2}, visit{"wed", 3}))

	output, err := exec.CommandContext(ctx, lo.Must(os.Executable()), append([]string{"-spark", os.Getenv("THENCE_SPARK_MASTER")}, folders...)...).CombinedOutput()

	require.NoError(t, err, "%s", output)
	for _, folder := range folders {
		for dataset, want := range map[string]string{
			"/added":  "[{a/b 5} {mon 1} {tue 2} {tue 4} {tue 6} {wed 3}]",
			"/redone": "[{a/b 5} {mon 1} {tue 4} {tue 6}]",
		} {
			rows, err := io.CSVInput[visit](folder + dataset).Collect(ctx)
			require.NoError(t, err)
			assert.Equal(t, want, fmt.Sprint(lo.Map(rows, func(row chain.Pair[int64, visit], _ int) visit { return row.Value })), folder)
		}
		require.NoError(t, lo.Must(vfs.For(ctx, folder)).RemoveAll(ctx, folder))
	}
}
