package chain_test

import (
	"fmt"
	"html"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

func ExampleExplain() {
	counts := io.TextInput("absent.txt").
		Map(func(_ int64, line string) (string, int64) { return line, 1 }).
		Combine(task.Add).
		Then(io.TextOutput[string, int64]("counts"))

	plan, err := chain.Explain(counts)
	if err != nil {
		fmt.Println(err)
	}
	fmt.Print(plan)
	// Output:
	// Stage 1: TextInput(absent.txt) (3 operations fused into one pass)
	//   1.1  input             TextInput(absent.txt)  (int64, string)  explain_test.go:20
	//   1.2  step              Map                    (string, int64)  explain_test.go:21
	//   1.3  combine, shuffle  Combine                (string, int64)  explain_test.go:22  to 2.1
	//
	// Stage 2: Combine (2 operations fused into one pass)
	//   2.1  read    Combine             (string, int64)  explain_test.go:22  from 1.3
	//   2.2  output  TextOutput(counts)  (string, int64)  explain_test.go:23
}

func TestExplainRefusesWhatExecuteWould(t *testing.T) {
	plan, err := chain.Explain(io.TextInput("in"))
	require.ErrorContains(t, err, "no output")
	assert.Empty(t, plan.String())
	_, err = chain.Explain(io.TextInput("in").Then(io.TextOutput[int64, string]("out")), chain.Workers(0))
	assert.ErrorContains(t, err, "Workers")
}

func TestExplainLinksSidesAndForks(t *testing.T) {
	lines := io.KeyValueInput("in")
	plan, err := chain.Explain(chain.Together(
		lines.BroadcastJoin(io.KeyValueInput("small"), func(_, a, b string) string { return a + b }).Then(io.TextOutput[string, string]("a")),
		lines.Limit(1).Then(io.TextOutput[string, string]("b")),
	))
	require.NoError(t, err)
	for _, line := range []string{`side +BroadcastJoin.*from \d\.2, to \d\.\d`, `step +BroadcastJoin.*with \d\.1`, `buffer .*from \d\.1, to`, `on one worker`} {
		assert.Regexp(t, line, plan.String())
	}
	assert.Equal(t, 1, strings.Count(plan.DOT(), "[style=dashed]"))
	assert.Equal(t, 2, strings.Count(plan.DOT(), "[style=bold]"))
}

func TestNamesStayTextInDOT(t *testing.T) {
	const name = `a"];x->y[label="\N &lt; <b> \`
	plan, err := chain.Explain(io.TextInput(name + "\n\x1b").Then(io.TextOutput[int64, string]("out")))
	require.NoError(t, err)
	assert.NotContains(t, plan.String()+plan.DOT(), "\x1b")
	if _, err := exec.LookPath("dot"); err != nil {
		t.Skip("Graphviz is not installed")
	}
	dot := exec.CommandContext(t.Context(), "dot", "-Tsvg")
	dot.Stdin = strings.NewReader(plan.DOT())
	svg, err := dot.Output()
	require.NoError(t, err)
	assert.Len(t, regexp.MustCompile(`class="(node|edge)"`).FindAll(svg, -1), 3)
	assert.Contains(t, html.UnescapeString(string(svg)), ">TextInput("+name+`\n\x1b)<`)
}
