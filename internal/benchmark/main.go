// Benchmark times the examples against their peers, as whole processes in
// alternation, and checks that all give the same rows. From the module's root:
//
//	go run ./internal/benchmark [flags] [NAME-PREFIX...]
package main

import (
	"context"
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
)

var (
	workDir   = flag.String("dir", filepath.Join(os.TempDir(), "thence-benchmark"), "`folder` for inputs, which are kept, programs and outputs")
	peersDir  = flag.String("peers", "", "Python `environment` that has the packages of peers/requirements.txt")
	baseline  = flag.String("baseline", "", "`checkout` of another version, for the benchmark \"rebuild\"")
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
	if err := findPeers(); err != nil {
		return err
	}
	_, err = output(ctx, "go", "build", "-o", filepath.Join(*workDir, "bin")+"/",
		"./examples/wordswithsamecount", "./examples/fivestar", "./examples/sort", "./examples/sessions", "./examples/tpch", "./examples/wordcount", "./examples/pagerank",
		"./internal/benchmark/everyday", "./internal/benchmark/shapes", "./internal/benchmark/plainloop", "./internal/benchmark/plainpool")
	if err != nil {
		return err
	}
	fmt.Printf(detailsHeader, *runs)
	var results []result
	for _, b := range chosen {
		r, err := compare(ctx, b)
		if err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
		r.printDetails()
		results = append(results, r)
	}
	printSummary(results)
	return nil
}

// output runs a helping program.
func output(ctx context.Context, args ...string) (string, error) {
	printed, err := exec.CommandContext(ctx, args[0], args[1:]...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", args[0], err, printed)
	}
	return string(printed), nil
}

func compare(ctx context.Context, b benchmark) (result, error) {
	r := result{b, make([][]measurement, len(b.contestants))}
	var paths []string
	for _, name := range b.inputs {
		path, err := ensureInput(ctx, name)
		if err != nil {
			return r, fmt.Errorf("making %s: %w", name, err)
		}
		paths = append(paths, path)
	}
	for _, c := range b.contestants {
		if c.warmsUp {
			if _, err := measure(ctx, b, c, paths, false); err != nil {
				return r, fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	for run := range *runs {
		for i, c := range b.contestants {
			if c.once && run > 0 {
				continue
			}
			// Reading a conversion back takes as long as making it, so only its first is checked.
			check := !c.unchecked && (b.converts == "" || run == 0)
			m, err := measure(ctx, b, c, paths, check)
			if err != nil {
				return r, fmt.Errorf("%s: %w", c.name, err)
			}
			r.runs[i] = append(r.runs[i], m)
			if check && m.digest != r.runs[0][0].digest {
				return r, fmt.Errorf("%s's output differs from %s's", c.name, b.contestants[0].name)
			}
		}
	}
	return r, nil
}
