// Growth times each case at one size and at ten times that, and fails if the larger takes over fifteen times as long.
// Every run is a process of its own under job.Main, with both reports on, and checks its result. From the module's root:
//
//	go run ./internal/benchmark/growth [flags] [NAME-PREFIX...]
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/chain/job"
)

const factor, mostRatio = 10, 15

// caseVariable tells a process to run one case.
const caseVariable = "THENCE_GROWTH_CASE"

var (
	runs     = flag.Int("runs", 1, "how many times to run each size, of which the quickest counts")
	profiles = flag.String("profiles", "", "`folder` for a processor profile of each case's larger size")
)

// A growthCase is work of any size n, of which size is the smaller that is timed.
type growthCase struct {
	name string
	size int
	// prepare, if set, makes the input at a path. It is not timed.
	prepare func(in string, n int) error
	run     func(ctx context.Context, in, out string, n int) error
}

func main() {
	if c, ok := lo.Find(cases, func(c growthCase) bool { return c.name == os.Getenv(caseVariable) }); ok {
		job.Main("IN OUT N", c.runHere)
	}
	flag.Parse()
	log.SetFlags(0)
	fmt.Print("| Growth in | Size | Seconds | At ten times the size | Ratio | Ratio of processor time |\n|---|--:|--:|--:|--:|--:|\n")
	var tooSlow []string
	for _, c := range cases {
		if flag.NArg() > 0 && !slices.ContainsFunc(flag.Args(), func(prefix string) bool { return strings.HasPrefix(c.name, prefix) }) {
			continue
		}
		small, smallErr := c.measure(c.size)
		large, largeErr := c.measure(factor * c.size)
		if err := cmp.Or(smallErr, largeErr); err != nil {
			log.Fatalf("%s: %v", c.name, err)
		}
		ratio := large.wall / small.wall
		fmt.Printf("| %s | %d | %.3f | %.3f | %.1f | %.1f |\n", c.name, c.size, small.wall, large.wall, ratio, large.processor/small.processor)
		if ratio > mostRatio {
			tooSlow = append(tooSlow, c.name)
		}
	}
	if tooSlow != nil {
		log.Fatalf("over %d times as long: %s", mostRatio, strings.Join(tooSlow, ", "))
	}
}

func (c growthCase) runHere(ctx context.Context, args []string) error {
	if *profiles != "" {
		lo.Must0(pprof.StartCPUProfile(lo.Must(os.Create(filepath.Join(*profiles, strings.ReplaceAll(c.name, "/", "-")+".pprof")))))
		defer pprof.StopCPUProfile()
	}
	return c.run(ctx, args[0], args[1], lo.Must(strconv.Atoi(args[2])))
}

type seconds struct{ wall, processor float64 }

func (c growthCase) measure(n int) (_ seconds, err error) {
	dir := lo.Must(os.MkdirTemp("", "growth"))
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if c.prepare != nil {
		if err := c.prepare(filepath.Join(dir, "in"), n); err != nil {
			return seconds{}, err
		}
	}
	var all []seconds
	for run := range max(*runs, 1) {
		command := exec.Command(lo.Must(os.Executable()), "-report", "report.html", "-report", "report.json", "in", fmt.Sprint("out", run), strconv.Itoa(n))
		if *profiles != "" {
			command.Args = slices.Insert(command.Args, 1, "-profiles", lo.Must(filepath.Abs(*profiles)))
		}
		command.Dir, command.Env = dir, append(os.Environ(), caseVariable+"="+c.name)
		start := time.Now()
		if printed, err := command.CombinedOutput(); err != nil {
			return seconds{}, fmt.Errorf("at size %d: %w\n%s", n, err, printed)
		}
		all = append(all, seconds{time.Since(start).Seconds(), (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()})
	}
	return lo.MinBy(all, func(a, b seconds) bool { return a.wall < b.wall }), nil
}
