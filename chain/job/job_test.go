package job

import (
	"encoding/json/v2"
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
)

func TestFlagsReachEveryExecution(t *testing.T) {
	f := newFolder(t)
	stdout, _ := f.run(0, "settings -workers 3 -memory 256MiB -tmp spills -encoding latin1 -overwrite -colour blue in out")
	assert.Equal(t, "3 268435456 spills latin1 true blue\n", stdout)

	stdout, stderr := f.run(0, "twice in out")
	assert.Empty(t, stdout+stderr, "a redirected run is silent")
	_, stderr = f.run(1, "twice in out")
	assert.Equal(t, 2, strings.Count(stderr, "already exists"))
	f.write("in", "caf\xe9\n")
	f.run(0, "twice -overwrite -encoding latin1 in out")
	assert.Equal(t, "0\tcafé\n", f.read("out2/part-m-00000"))
}

func TestParse(t *testing.T) {
	for _, c := range []struct{ usage, line, complaint string }{
		{"IN OUT", "- -", ""},
		{"IN OUT", "-- -a -b", ""},
		{"IN OUT", "a", "missing OUT"},
		{"IN OUT", "a b c", `unexpected argument "c"`},
		{"IN OUT", "a b -workers 2", "flags go before the paths: move -workers in front of a"},
		{"IN OUT", "a -overwite", "flags go before the paths"},
		{"IN OUT", "-explain dot a b", "write -explain=dot"},
		{"IN OUT", "-explain dot b", ""},
		{"IN [OUT]", "a", ""},
		{"IN [OUT]", "a b c", "unexpected"},
		{"OUT IN...", "a b c d", ""},
		{"OUT IN...", "a", "missing IN..."},
		{"", "a", "unexpected"},
		{"", "-nope", "not defined: -nope"},
		{"", "-workers 0", "from 1 up"},
		{"", "-memory lots", "such as 256MiB"},
		{"", "-memory 0", "such as 256MiB"},
		{"", "-memory 1,5GiB", "such as 256MiB"},
		{"", "-memory 512", "give a unit, as in 512MiB"},
		{"", "-memory 1.5", "give a unit"},
		{"", "-memory 1048576", ""},
		{"", "-memory 64KiB", ""},
		{"", "-memory 9EiB", "such as 256MiB"},
		{"", "-encoding klingon", "unknown encoding"},
		{"", "-explain=png", "text or dot"},
		{"", "-spark local -spark-conf a=b=c -spark-conf d= -spark-binary x", ""},
		{"", "-spark local -spark-conf a", "KEY=VALUE"},
		{"", "-spark-conf a=b", "need -spark"},
		{"", "-spark=", "give a master"},
	} {
		err := newCommandLine("program", c.usage, new(flag.FlagSet)).parse(strings.Fields(c.line))
		if c.complaint == "" {
			assert.NoError(t, err, c.line)
		} else if assert.ErrorContains(t, err, c.complaint, c.line) {
			assert.ErrorAs(t, err, new(usageError))
		}
	}
}

func TestOwnFlagTakesAStandardOnesPlace(t *testing.T) {
	own := new(flag.FlagSet)
	report := own.String("report", "", "which report to make")
	line := newCommandLine("program", "", own)
	require.NoError(t, line.parse([]string{"-report", "weekly"}))
	assert.Equal(t, "weekly", *report)
	assert.Empty(t, line.reports)
	assert.Equal(t, 1, strings.Count(line.help(), "-report"))
}

func TestALoopsReportsAreKeptOnlyForAReportFile(t *testing.T) {
	for files, want := range [][]int64{{2, 3, 4}, {0, 1, 2, 3, 4}} {
		w := new(watcher)
		for range files {
			require.NoError(t, w.reportFiles.add([]string{t.TempDir() + "/run.json"}, nil))
		}
		for round := range int64(5) {
			(&execution{watcher: w}).observe(chain.Report{Done: true, Trapped: round})
		}
		reports, all, _ := w.ended()
		assert.Equal(t, want, lo.Map(reports, func(r chain.Report, _ int) int64 { return r.Trapped }))
		assert.Equal(t, 5, all)
	}
}

func TestExitCodes(t *testing.T) {
	f := newFolder(t)
	for _, line := range []string{"copy -h", "copy in out --help"} {
		stdout, _ := f.run(0, line)
		assert.Regexp(t, `(?s)^Usage: program \[flags\] IN OUT\n\nFlags:\n  -colour.*"red".*Standard flags:.*-workers N`, stdout)
	}
	for _, c := range []struct {
		code         int
		line, stderr string
	}{
		{2, "copy in", "(default: one a core)\n\nprogram: missing OUT\n"},
		{2, "misused in out", "(default: one a core)\n\nprogram: here: no 7\n"},
		{1, "copy absent out", "absent"},
		{1, "copy bad out", `refused \x1b[2J<script>\xff`},
		{1, "panic in out", "program: panic: lost"},
		{1, "pipe in out", "a helper"},
	} {
		stdout, stderr := f.run(c.code, c.line)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, c.stderr)
	}
	assert.Equal(t, []string{"bad", "in"}, f.names())
}

func TestExplainTouchesNothing(t *testing.T) {
	f := newFolder(t)
	stdout, stderr := f.run(0, "copy -explain -report run.html absent out")
	assert.Regexp(t, `^Stage 1: TextInput\(absent\) \(3 operations fused`, stdout)
	assert.Empty(t, stderr)
	stdout, _ = f.run(0, "copy -explain=dot absent out")
	assert.Regexp(t, `^digraph`, stdout)
	assert.Equal(t, []string{"bad", "in"}, f.names())
}

func TestHeapFloor(t *testing.T) {
	f := newFolder(t)
	goal := func(env ...string) int {
		stdout, _ := f.run(0, "heap in out", env...)
		return lo.Must(strconv.Atoi(stdout))
	}
	assert.InDelta(t, 2*mostBallast>>20, goal("GOGC=", "GOMEMLIMIT="), 6)
	assert.Less(t, goal("GOGC=100", "GOMEMLIMIT="), 8)
	assert.Less(t, goal("GOGC=", "GOMEMLIMIT=1GiB"), 8)
}

type savedRun struct {
	Err        *string
	Executions []struct {
		Err    *string
		Stages []struct{ RecordsIn, BytesIn int64 }
	}
}

func (f folder) report(name string) (run savedRun) {
	require.NoError(f, json.Unmarshal([]byte(f.read(name)), &run))
	return run
}

func TestReport(t *testing.T) {
	f := newFolder(t)
	f.run(0, "twice -report run.json -report run.html in out")
	run := f.report("run.json")
	assert.Nil(t, run.Err)
	require.Len(t, run.Executions, 2)
	assert.EqualValues(t, 2, run.Executions[1].Stages[0].RecordsIn)
	assert.EqualValues(t, 4, run.Executions[1].Stages[0].BytesIn)
	assert.Contains(t, f.read("run.html"), "Execution 2 of 2")

	f.run(1, "copy -report run.json -report run.html bad other")
	run = f.report("run.json")
	assert.Contains(t, lo.FromPtr(run.Err), "refused")
	assert.Equal(t, run.Err, run.Executions[0].Err)
	assert.Contains(t, f.read("run.html"), `refused \x1b[2J&lt;script&gt;\xff`)

	f.run(1, "panic -report run.json -report run.html -db-password hunter2 postgres://me:hunter2@db/shop other")
	assert.Contains(t, f.read("run.json"), "postgres://me:...@db/shop")
	assert.NotContains(t, f.read("run.json")+f.read("run.html"), "hunter2")
	assert.Contains(t, lo.FromPtr(f.report("run.json").Err), "panic: lost")
	assert.Equal(t, []string{"bad", "in", "out", "out2", "run.html", "run.json"}, f.names())
}

func TestReportIsRefusedBeforeTheWork(t *testing.T) {
	f := newFolder(t)
	f.run(0, "copy -report earlier.json in old")
	f.write("data.json", `{"mine": 1}`)
	f.write("logs/a.txt", "a\n")
	f.write("folder.html/a.txt", "a\n")
	cases := map[string]string{
		"-report run.txt in out":                   "must end in .html or .json",
		"-report absent/run.html in out":           "absent",
		"-report s3://bucket/run.html in out":      "local file",
		"-report folder.html in out":               "not a plain file",
		"-report data.json -overwrite in out":      "only an earlier report",
		"-report data.json data.json out":          "reads or writes",
		"-report earlier.json ./earlier.json out":  "reads or writes",
		"-report earlier.json earl*.json out":      "reads or writes",
		"-report logs/run.json logs out":           "reads or writes",
		"-report out.json in out.json":             "reads or writes",
		"-report old/run.json -overwrite in ./old": "reads or writes",
	}
	if os.Symlink("earlier.json", f.path("link.json")) == nil {
		cases["-report link.json earl*.json out"] = "reads or writes"
	}
	names, earlier := f.names(), f.read("earlier.json")
	for line, complaint := range cases {
		_, stderr := f.run(2, "copy "+line)
		assert.Regexp(t, "(?m)^program: .*-report .*"+complaint, stderr)
	}
	assert.Equal(t, names, f.names())
	assert.Equal(t, earlier, f.read("earlier.json"))
	assert.Equal(t, `{"mine": 1}`, f.read("data.json"))
	assert.NoFileExists(t, f.path("logs/run.json"))
}

func TestReportIsRefusedWhoeverRunsTheJob(t *testing.T) {
	f := newFolder(t)
	f.write("logs/a.txt", "a\n")
	f.write("empty.json", "")
	for _, program := range []string{"spark", "check"} {
		// The first is seen in the plan, and the second once the input is listed.
		for _, line := range []string{" -report logs/run.json logs out", " -report empty.json emp*.json out"} {
			_, stderr := f.run(2, program+line, "SPARK_HOME="+f.dir)
			assert.Regexp(t, "(?m)^program: .*-report .*reads or writes", stderr)
		}
	}
	assert.NoFileExists(t, f.path("logs/run.json"))
	assert.Empty(t, f.read("empty.json"))
}
