package examples

import (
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

func TestStreamingSplitsLinesAsHadoopDoes(t *testing.T) {
	const in = "b\t2\tx\r\na b\t9\n\xff\t0\nb\t1\nbare\na\t$(false) `false`"
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "local.sh"), []byte("#!/bin/sh\nprintf '<%s>' \"$@\"\n"), 0o700))
	for reducer, want := range map[string]string{
		`awk '{ gsub(/\t/, "|"); print }'`:   "a|$(false) `false`\na b|9\nb|2|x\nb|1\nbare|\n\xff|0\n",
		"":                                   "a\t$(false) `false`\na b\t9\nb\t2\tx\nb\t1\nbare\n\xff\t0\n",
		"NONE":                               "b\t2\tx\na b\t9\n\xff\t0\nb\t1\nbare\na\t$(false) `false`\n",
		`local.sh a\ b "\"\t" '' $HOME *'x'`: `<a b><"\t><><$HOME><*x>` + "\n",
	} {
		flags := lo.Ternary(reducer == "", nil, []string{"-reducer", reducer})
		got := run(t, dir, "streaming -mapper cat - -", "", []byte(in), flags...)
		assert.Equal(t, want, got.stdout, "%s: %s", reducer, got.stderr)
	}
	assert.Equal(t, 2, run(t, dir, "streaming - -", "", nil).code)
	assert.Equal(t, 2, run(t, dir, "streaming -mapper 'cat - -", "", nil).code)
}

func TestStreamingCountsWords(t *testing.T) {
	const mapper = `awk '{ for (i = 1; i <= NF; i++) print $i "\t1"; print "reporter:counter:text,lines,1" >"/dev/stderr" }'`
	const reducer = `awk -F '\t' 'NR > 1 && $1 != word { print word, n; n = 0 } { word = $1; n += $2 } END { print word, n }'`
	report := filepath.Join(t.TempDir(), "report.json")
	got := run(t, inputs, "streaming - -", "", []byte("the tide\nand the mud\n"), "-mapper", mapper, "-reducer", reducer, "-report", report)
	assert.Equal(t, "and 1\nmud 1\nthe 2\ntide 1\n", got.stdout, got.stderr)
	assert.Regexp(t, `"text,lines": ?2\b`, string(read(t, report)))
}

func TestAFailedScriptPublishesNothing(t *testing.T) {
	dir := t.TempDir()
	got := run(t, inputs, "streaming -mapper cat harbour.txt OUT", filepath.Join(dir, "out"), nil, "-reducer", `sh -c 'cat; echo no luck >&2; exit 7'`)
	assert.Equal(t, 1, got.code)
	assert.Regexp(t, `exit status 7.*\n\tno luck\n$`, got.stderr)
	assert.Empty(t, lo.Must(os.ReadDir(dir)))
}

func TestAKilledJobLeavesNoProcessBehind(t *testing.T) {
	dir := t.TempDir()
	job := exec.CommandContext(t.Context(), binary(t, "streaming"), "-mapper", `sh -c 'read _; sleep 600 & echo $$ $! >pids; wait'`, "-", "out")
	job.Dir, job.Stdin = dir, strings.NewReader("a line\n")
	require.NoError(t, job.Start())
	var pids []string
	assert.Eventually(t, func() bool {
		text, _ := os.ReadFile(filepath.Join(dir, "pids"))
		pids = strings.Fields(string(text))
		return len(pids) == 2
	}, time.Minute, time.Millisecond)
	require.NoError(t, job.Process.Kill())
	require.ErrorContains(t, job.Wait(), "killed")
	for _, pid := range pids {
		assert.Eventually(t, func() bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		}, 10*time.Second, time.Millisecond)
	}
}
