//go:build linux

package spark_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

func table(rows int, row func(i int) string) string {
	return strings.Join(lo.Times(rows, row), "\n") + "\n"
}

func TestExamplesGiveTheirLocalResults(t *testing.T) {
	master := server(t, "THENCE_SPARK_MASTER")
	r := rand.New(rand.NewPCG(3, 4))
	texts := strings.Split(prose(5, 8000), "\n")
	for name, inputs := range map[string][]string{
		"wordswithsamecount": {prose(6, 40_000)},
		"fivestar": {
			table(100_000, func(i int) string { return fmt.Sprintf("%d\t%d\t%d\t0", i%900, r.IntN(30_000), 1+r.IntN(5)) }),
			table(30_000, func(i int) string { return fmt.Sprintf("%d|Caf\xe9 %d|%02d-Jan-19%d", i, i, 1+i%28, 50+i%50) }),
		},
		"tfidf": {
			"doc_id\ttext\n" + table(8000, func(i int) string { return fmt.Sprintf("%s%d\t%s", lo.Ternary(i%3000 == 7, "no", "doc"), i, texts[i]) }),
			"stop\n0\n63z\n",
		},
		"sessions": {table(60_000, func(int) string { return fmt.Sprintf("u%d\t%d\t/page", r.IntN(2000), r.IntN(40_000)) })},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			program := filepath.Join(dir, name)
			output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "../../examples/"+name).CombinedOutput()
			require.NoError(t, err, "%s", output)
			paths := lo.Map(inputs, func(input string, i int) string {
				path := fmt.Sprint("in", i)
				require.NoError(t, os.WriteFile(filepath.Join(dir, path), []byte(input), 0o600))
				return path
			})

			local := start(t, dir, program, slices.Concat([]string{"-quiet"}, paths, []string{"local"})...).finish(t)
			remote := start(t, dir, program, slices.Concat([]string{"-quiet", "-spark", master}, paths, []string{"remote"})...).finish(t)

			requireSame(t, rows(t, dir, "local"), rows(t, dir, "remote"))
			require.Equal(t, local.stderr.String(), remote.stderr.String())
		})
	}
}

func TestALocalMasterRefusesAProgramForAnotherSystem(t *testing.T) {
	server(t, "THENCE_SPARK_MASTER")
	foreign := filepath.Join(t.TempDir(), "foreign")
	require.NoError(t, os.WriteFile(foreign, []byte("\xcf\xfa\xed\xfe\x0c\x00\x00\x01"), 0o600))
	p := start(t, t.TempDir(), lo.Must(os.Executable()), "-program", "one", "-master", "local[1]", "-binary", foreign).finish(t)
	require.Regexp(t, `^the program cannot run on \S+ \(linux, \w+\): Exec format error; .*-spark-binary`, p.stdout.String())
}

func TestTheDriversScript(t *testing.T) {
	server(t, "THENCE_SPARK_MASTER")
	output, err := exec.CommandContext(t.Context(), os.Getenv("PYSPARK_PYTHON"), "-B", "thence_driver_test.py").CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestBlocksThatAreMadeAgainMustKeepTheirPositions(t *testing.T) {
	server(t, "THENCE_SPARK_MASTER")
	route := func(checksum string) (string, error) {
		output, err := exec.CommandContext(t.Context(), os.Getenv("PYSPARK_PYTHON"), "-B", "-c", `
import sys, thence_tasks
items = [(7, [(b"a", b"c", b"1"), (b"c", b"m", b"2"), (b"m", b"z", b"3")]), (-1, (b"", {7: 42}))]
for target, (_, piece) in thence_tasks.route_blocks(7, 7, [b"d", b"m", b"n"], 10, [int(sys.argv[1])], 0, items):
    print(target, piece[11], piece[12:].decode())`, checksum).CombinedOutput()
		return string(output), err
	}
	routed, err := route("42")
	require.NoError(t, err, routed)
	require.Equal(t, "10 0 12\n11 1 2\n12 1 23\n", routed)
	routed, err = route("43")
	require.Error(t, err)
	require.Contains(t, routed, "thence-text[")
}
