//go:build stress

package faulttest

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
)

var (
	whole = flag.Bool("whole", false, "run every case of the stress suite, and not only its quick part")
	seed  = flag.Uint64("seed", 1, "what the stress suite draws each case's skew, formats and settings from")
	// These tell whether a failure comes from an operator or a format.
	source = flag.String("source", "", "the source of every crossed case, such as made")
	sink   = flag.String("sink", "", "the sink of every crossed case, such as all")
)

const mib = 1 << 20

// A stressCase is a job that runs as a process of its own.
type stressCase struct {
	name  string
	quick bool
	// budget is in MiB. At 0 the job takes the default.
	budget int64
	// workers is 0 for the default. So many executions run at once, if there are several, and share the default budget.
	workers, executions int
	// prepare, if set, makes the inputs, and may change how the process starts.
	prepare func(t *testing.T, w sandbox, process child)
	// run returns a digest of the job's result. It writes to a folder of its own.
	run func(ctx context.Context, w sandbox, out string, options []chain.Option) (digest, error)
	// readBack, if set, gives the digest in place of run, and in the test's process.
	readBack func(t *testing.T, out string) digest
	want     func() digest
}

// A digest stands for a sequence of results, each two numbers.
type digest struct{ Count, InOrder, InAnyOrder uint64 }

func (d *digest) add(n, sum int64) {
	hash := mix(mix(uint64(n)) + uint64(sum))
	d.Count, d.InOrder, d.InAnyOrder = d.Count+1, mix(d.InOrder+hash), d.InAnyOrder+hash
}

func digestOf(entries []entry) (d digest) {
	for _, e := range entries {
		d.add(e.n, e.sum)
	}
	return d
}

// mix is the finalizer of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func stressCases() []stressCase {
	return slices.Concat(fixedCases(), crossedCases(rand.New(rand.NewPCG(*seed, 14)), operators), crossedCases(rand.New(rand.NewPCG(*seed, 15)), furtherOperators))
}

// A stressOutcome is what a case's process prints.
type stressOutcome struct {
	Digests      []digest
	Budget, Peak int64
}

func init() { programs["stress"] = stressProgram }

func stressProgram(ctx context.Context, w sandbox, argument string) error {
	c := stressCases()[lo.Must(strconv.Atoi(argument))]
	outcome := stressOutcome{Digests: make([]digest, max(c.executions, 1))}
	var once sync.Once
	options := []chain.Option{chain.Progress(func(r chain.Report) { once.Do(func() { outcome.Budget = r.Memory }) })}
	if c.executions <= 1 && c.budget > 0 {
		options = append(options, chain.Memory(c.budget*mib))
	}
	if c.workers > 0 {
		options = append(options, chain.Workers(c.workers))
	}
	var running sync.WaitGroup
	errs := make([]error, len(outcome.Digests))
	for i := range errs {
		running.Go(func() { outcome.Digests[i], errs[i] = c.run(ctx, w, w.path("out", fmt.Sprint(i)), options) })
	}
	running.Wait()
	outcome.Peak = peakMemory()
	return lo.CoalesceOrEmpty(append(errs, json.NewEncoder(os.Stdout).Encode(outcome))...)
}

func TestStressStaysWithinTheBudget(t *testing.T) {
	// The cases of a group come together, and share their inputs.
	var w sandbox
	var group string
	root := t.TempDir()
	for index, c := range stressCases() {
		if !c.quick && !*whole {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			if own, _, _ := strings.Cut(c.name, "/"); own != group {
				group, w = own, sandbox(root)
				w.put("in", nil)
			}
			w.put("out", nil)
			w.put("tmp", nil)
			process := newChild(t, "stress", w, strconv.Itoa(index))
			process.Args = slices.Insert(process.Args, 1, fmt.Sprint("-seed=", *seed), "-source="+*source, "-sink="+*sink)
			process.Env = append(process.Env, "TMPDIR="+w.path("tmp"), "GOGC=", "GOMEMLIMIT=")
			if c.executions > 1 {
				process.Env = append(process.Env, fmt.Sprintf("GOMEMLIMIT=%dMiB", 2*c.budget))
			}
			if c.prepare != nil {
				c.prepare(t, w, process)
			}
			printed, err := process.Output()
			require.NoError(t, err, "%.3000s", process.stderr)
			var outcome stressOutcome
			require.NoError(t, json.Unmarshal(printed, &outcome))

			if c.budget > 0 {
				require.Equal(t, c.budget*mib, outcome.Budget)
			}
			most := outcome.Budget*11/10 + 68*mib
			t.Logf("peak %d MiB of %d, in %.1f s of processor time", outcome.Peak/mib, most/mib, (process.ProcessState.UserTime() + process.ProcessState.SystemTime()).Seconds())
			if outcome.Peak > most {
				t.Error("the peak is above the promise")
			}
			want := c.want()
			require.Positive(t, want.Count)
			for i, got := range outcome.Digests {
				if c.readBack != nil {
					got = c.readBack(t, w.path("out", fmt.Sprint(i)))
				}
				assert.Equal(t, want, got)
			}
		})
	}
}
