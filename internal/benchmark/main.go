// Benchmark times the examples against their peers, as whole processes in
// alternation, and checks that all give the same bytes. From the module's root:
//
//	go run ./internal/benchmark [flags] [NAME-PREFIX...]
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

var (
	workDir   = flag.String("dir", filepath.Join(os.TempDir(), "thence-benchmark"), "`folder` for inputs, which are kept, programs and outputs")
	duckDB    = flag.String("duckdb", "duckdb", "DuckDB's `program`")
	runs      = flag.Int("runs", 5, "times to run each contestant")
	proseFile = flag.String("prose", "", "`file` of real text, for the benchmarks \"prose\" and \"book\"")
	generate  = flag.String("generate", "", "only make the `input` of this name")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("benchmark: ", err)
	}
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	*workDir, err = filepath.Abs(*workDir)
	if err != nil {
		return err
	}
	if in, ok := inputs[*generate]; ok {
		return in.write(filepath.Join(*workDir, *generate))
	}
	chosen := slices.DeleteFunc(benchmarks(), func(b benchmark) bool {
		named := slices.ContainsFunc(flag.Args(), func(prefix string) bool { return strings.HasPrefix(b.name, prefix) })
		return !named && (b.optional || flag.NArg() > 0)
	})
	if len(chosen) == 0 || *runs < 1 {
		return errors.New("nothing to run")
	}
	build := exec.CommandContext(ctx, "go", "build", "-o", filepath.Join(*workDir, "bin")+"/",
		"./examples/wordswithsamecount", "./examples/fivestar", "./examples/sort", "./examples/sessions",
		"./internal/benchmark/shapes", "./internal/benchmark/plainloop")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building: %w\n%s", err, out)
	}
	fmt.Printf("| Benchmark | Contestant | Median of %d (s) | Range (s) | Times Thence's | Peak memory |\n|---|---|--:|--:|--:|--:|\n", *runs)
	for _, b := range chosen {
		if err := compare(ctx, b); err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
	}
	return nil
}

// ensureInput makes an input in a process of its own, as a child's peak memory starts from its parent's.
func ensureInput(ctx context.Context, name string) (string, error) {
	path := filepath.Join(*workDir, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if out, err := exec.CommandContext(ctx, os.Args[0], "-dir", *workDir, "-prose", *proseFile, "-generate", name).CombinedOutput(); err != nil {
		return "", fmt.Errorf("making %s: %w\n%s", name, err, out)
	}
	return path, nil
}

func compare(ctx context.Context, b benchmark) error {
	var paths []string
	for _, name := range b.inputs {
		path, err := ensureInput(ctx, name)
		if err != nil {
			return err
		}
		paths = append(paths, path)
	}
	seconds, peaks := make([][]float64, len(b.contestants)), make([]uint64, len(b.contestants))
	digests := map[[sha256.Size]byte]bool{}
	for range *runs {
		for i, c := range b.contestants {
			m, err := measure(ctx, c, paths)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			digests[m.digest] = true
			if len(digests) > 1 {
				return fmt.Errorf("%s's output differs from %s's", c.name, b.contestants[0].name)
			}
			seconds[i], peaks[i] = append(seconds[i], m.seconds), max(peaks[i], m.peak)
		}
	}
	for i, c := range b.contestants {
		fmt.Printf("| %s | %s | %.3f | %.2f–%.2f | %.2f | %s |\n", b.name, c.name,
			median(seconds[i]), slices.Min(seconds[i]), slices.Max(seconds[i]), median(seconds[i])/median(seconds[0]), humanize.IBytes(peaks[i]))
	}
	return nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
