//go:build thorough && unix

package examples

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeDay(t *testing.T, r *rand.Rand, dir string, day int) {
	words := lo.Times(12_000, func(i int) string { return fmt.Sprint("w", r.IntN(1<<r.IntN(15)), lo.Ternary(i%10 == 9, "\n", " ")) })
	require.NoError(t, os.WriteFile(filepath.Join(dir, "in", fmt.Sprint(day)), []byte(strings.Join(words, "")), 0o600))
}

func withDays(t *testing.T, r *rand.Rand, days int) (dir string) {
	dir = t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "in"), 0o700))
	for day := range days {
		writeDay(t, r, dir, day)
	}
	return dir
}

type stage struct {
	Name          string
	Tasks, Reused int
}

// reusedShare is of the tasks that read the days, by the report in dir.
func reusedShare(t *testing.T, dir string) float64 {
	var report struct{ Executions []struct{ Stages []stage } }
	require.NoError(t, json.Unmarshal(read(t, dir, "report.json"), &report))
	days, found := lo.Find(report.Executions[0].Stages, func(s stage) bool { return s.Name == "TextInput(in)" })
	require.True(t, found)
	return float64(days.Reused) / float64(days.Tasks)
}

func TestAJobThatIsKilledAndResumedGivesThePlainBytes(t *testing.T) {
	const days, kills = 12, 100
	r := rand.New(rand.NewPCG(1, 6))
	dir := withDays(t, r, days)
	line := "wordswithsamecount -resume state -overwrite -report report.json in out"
	want, span := run(t, dir, "wordswithsamecount in -", "", nil).stdout, 50*time.Millisecond
	killed, partly := 0, 0
	for killed < kills {
		if r.IntN(4) == 0 {
			writeDay(t, r, dir, r.IntN(days))
			want = run(t, dir, "wordswithsamecount in -", "", nil).stdout
		} else {
			require.NoError(t, os.RemoveAll(filepath.Join(dir, "state")))
		}
		job := exec.CommandContext(t.Context(), binary(t, "wordswithsamecount"), strings.Fields(line)[1:]...)
		job.Dir = dir
		require.NoError(t, job.Start())
		timer := time.AfterFunc(time.Duration(r.Int64N(int64(span))), func() { _ = job.Process.Kill() })
		// The span follows the job's length, so that most kills come in time, and some come late.
		if job.Wait() == nil {
			span = span * 4 / 5
		} else {
			span, killed = span*21/20, killed+1
		}
		timer.Stop()
		resumed := run(t, dir, line, "", nil, "-workers", fmt.Sprint(1+r.IntN(3)))
		require.Zero(t, resumed.code, resumed.stderr)
		require.Equal(t, want, string(read(t, dir, "out", "part-r-00000")))
		partly += lo.Ternary(math.Mod(reusedShare(t, dir), 1) > 0, 1, 0)
	}
	assert.Positive(t, partly)
}

func TestOnlyTheSameProgramResumes(t *testing.T) {
	dir := withDays(t, rand.New(rand.NewPCG(2, 6)), 3)
	reused := func(program string, flags ...string) float64 {
		job := exec.CommandContext(t.Context(), program, append(flags, "-resume", "state", "-report", "report.json", "in", "-")...)
		job.Dir = dir
		require.NoError(t, job.Run())
		return reusedShare(t, dir)
	}
	wordcount, other := binary(t, "wordcount"), filepath.Join(dir, filepath.Base(binary(t, "wordcount")))
	require.NoError(t, os.WriteFile(other, append(read(t, wordcount), 0), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "patterns"), []byte("w1\n"), 0o600))
	assert.Zero(t, reused(wordcount))
	assert.Equal(t, 1.0, reused(wordcount, "-workers=5", "-quiet", "--memory", "64MiB"))
	assert.Zero(t, reused(other))
	if alias := filepath.Join(dir, "alias"); os.Symlink(other, alias) == nil {
		assert.Zero(t, reused(alias))
	}
	assert.Zero(t, reused(other, "-patternFile", "patterns"))
	assert.Equal(t, 1.0, reused(other, "-patternFile", "patterns"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "patterns"), []byte("w2\n"), 0o600))
	assert.Zero(t, reused(other, "-patternFile", "patterns"))
	assert.Zero(t, reused(other, "-patternFile", "patterns", "-encoding", "latin1"))

	for _, text := range []string{"a\n", "b\n"} {
		assert.Equal(t, text[:1]+"\t1\n", run(t, dir, "wordcount -resume state - -", "", []byte(text)).stdout)
	}
	assert.Equal(t, 2, run(t, dir, "wordcount -resume state -spark local in -", "", nil).code)
}
