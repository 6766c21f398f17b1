package faulttest

import (
	"bytes"
	"context"
	"flag"
	"os"
	osexec "os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/job"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/faulttest/effort"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/mem/offheap"
)

var scale = flag.Int("scale", 1, "multiply the number of random trials by this")

// hangTimeout ends a test that hangs. It is no measure of speed.
const hangTimeout = 5 * time.Minute

const programVariable = "THENCE_FAULTTEST_PROGRAM"

// programs are what the test binary can run in place of its tests. Each takes a sandbox's folder and one argument.
var programs = map[string]func(ctx context.Context, w sandbox, argument string) error{
	"killed":    killedProgram,
	"landing":   landingProgram,
	"paused":    pausedProgram,
	"signalled": signalledProgram,
	"endless":   endlessProgram,
	"hot key":   hotKeyProgram,
	"few files": fewFilesProgram,
	"no room":   noRoomProgram,
}

func TestMain(m *testing.M) {
	if program := programs[os.Getenv(programVariable)]; program != nil {
		job.Main("FOLDER ARGUMENT", func(ctx context.Context, args []string) error { return program(ctx, sandbox(args[0]), args[1]) })
	}
	goleak.VerifyTestMain(m)
}

// A child is one of the programs, in a process of its own.
type child struct {
	*osexec.Cmd
	stderr *bytes.Buffer
}

func newChild(t *testing.T, program string, w sandbox, argument string) child {
	ctx, cancel := context.WithTimeout(t.Context(), hangTimeout)
	t.Cleanup(cancel)
	c := child{osexec.CommandContext(ctx, lo.Must(os.Executable()), string(w), argument), new(bytes.Buffer)}
	c.Env, c.Stderr = append(os.Environ(), programVariable+"="+program, "GORACE=atexit_sleep_ms=0"), c.stderr
	return c
}

// trials is how many random trials to run, given the usual number.
func trials(usual int) int { return *scale * effort.Size(max(usual/5, 1), usual) }

// stride is how far apart the points of a sweep are.
func stride() int { return effort.Size(7, 1) }

func underRaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// alwaysSpilling gives each worker a few kilobytes, so that a small job spills and merges as a huge one does.
func alwaysSpilling(workers int, bytesEach int64) chain.Option {
	return exec.Option(func(c *exec.Config) {
		c.Workers, c.Memory, c.Tuning = workers, int64(workers)*bytesEach, exec.Tuning{WorkerMemory: 1, AlwaysSpill: true}
	})
}

// openFiles returns what the process's descriptors lead to, by the descriptor's name, if that is in the sandbox.
func (w sandbox) openFiles() map[string]string {
	open := map[string]string{}
	for _, descriptor := range lo.Must(filepath.Glob("/proc/self/fd/*")) {
		if target, err := os.Readlink(descriptor); err == nil && strings.HasPrefix(target, string(w)) {
			open[descriptor] = target
		}
	}
	return open
}

// requireNothingHeld checks that no job holds a file, a buffer or a goroutine.
func (w sandbox) requireNothingHeld(t *testing.T, story ...any) {
	t.Helper()
	require.Empty(t, w.openFiles(), story...)
	require.Empty(t, w.files("tmp"), story...)
	require.Zero(t, offheap.InUse(), story...)
	require.Zero(t, budget.Unreleased(), story...)
	// A goroutine that has done its work may yet have to be scheduled to end.
	for start := time.Now(); goleak.Find() != nil; {
		if time.Since(start) > hangTimeout {
			require.NoError(t, goleak.Find(), story...)
		}
	}
}
