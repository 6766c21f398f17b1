package thence_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/faulttest/effort"
)

// A block is fenced code. Its name, after the language, is usually a file's.
type block struct{ language, name, text string }

var fence = regexp.MustCompile("(?ms)^```(\\w*) ?([^\n]*)\n(.*?)^```$")

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func blocksOf(t *testing.T, page string) []block {
	return lo.Map(fence.FindAllStringSubmatch(read(t, page), -1), func(m []string, _ int) block { return block{m[1], m[2], m[3]} })
}

func named(t *testing.T, page, name string) string {
	b, found := lo.Find(blocksOf(t, page), func(b block) bool { return b.name == name })
	require.True(t, found, "%s has no block %q", page, name)
	return b.text
}

// shell runs a script in dir, and returns its standard output.
func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the docs' commands are for a Unix shell")
	}
	command := exec.CommandContext(t.Context(), "bash", "-ec", script)
	var stderr strings.Builder
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := command.Output()
	require.NoError(t, err, "%s\n%s%s", script, out, &stderr)
	return string(out)
}

func TestTheReadmeShowsTheExampleAndRunsIt(t *testing.T) {
	blocks := blocksOf(t, "README.md")
	oneLine := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	assert.Contains(t, oneLine(read(t, "examples/wordswithsamecount/main.go")), oneLine(blocks[0].text))
	assert.Equal(t, "1\tgoes gulls lean lift mud out wait walk\n2\tboats comes in\n3\ttide\n4\tand\n7\tthe\n", shell(t, ".", blocks[1].text, "GOTOOLCHAIN=local"))
}

func TestTheTutorialGivesWhatItShows(t *testing.T) {
	effort.SkipIfQuick(t)
	dir := t.TempDir()
	// A workspace stands in for the README's set-up, which needs the network.
	write(t, filepath.Join(dir, "go.mod"), "module example.com/myjob\n\ngo 1.27.0\n")
	write(t, filepath.Join(dir, "go.work"), fmt.Sprintf("go 1.27.0\n\nuse .\nuse %q\n", lo.Must(os.Getwd())))
	commands := 0
	for _, b := range blocksOf(t, "docs/tutorial.md") {
		if b.language != "console" {
			require.NotEmpty(t, b.name, "every other block is a file")
			write(t, filepath.Join(dir, b.name), b.text)
			continue
		}
		for _, exchange := range strings.Split("\n"+strings.TrimSpace(b.text), "\n$ ")[1:] {
			command, want, _ := strings.Cut(exchange, "\n")
			assert.Equal(t, want+"\n", shell(t, dir, command), command)
			commands++
		}
	}
	assert.Positive(t, commands)
}

func TestAnotherModuleCanExtendIt(t *testing.T) {
	effort.SkipIfQuick(t)
	assert.Contains(t, shell(t, "examples/extension", "go test -v ./..."), "--- PASS")
}

func TestInstallingAsTheReadmeSays(t *testing.T) {
	if os.Getenv("THENCE_CHECK_INSTALL") == "" {
		t.Skip("set THENCE_CHECK_INSTALL to install the last commit into new modules, which needs git and a module proxy")
	}
	dir := t.TempDir()
	shell(t, dir, `git clone -q "$ORIGIN" thence && git -C thence checkout -q -B main`, "ORIGIN="+lo.Must(os.Getwd()))
	for _, way := range []string{"clone", "url"} {
		module := filepath.Join(dir, way)
		write(t, filepath.Join(module, "main.go"), named(t, "docs/tutorial.md", "top/main.go"))
		got := shell(t, module, named(t, "README.md", way)+"echo b a b | go run . - -",
			"THENCE_GIT=file://"+filepath.Join(dir, "thence"), "GIT_CONFIG_GLOBAL="+filepath.Join(dir, "gitconfig"))
		assert.Equal(t, "b\t2\na\t1\n", got, way)
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([^)#: ]*)(?:#([\w-]+))?\)`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	code, punctuation := regexp.MustCompile("`[^`\n]*`"), regexp.MustCompile(`[^\w -]`)
	for _, page := range append(lo.Must(filepath.Glob("docs/*.md")), "README.md", "CHANGELOG.md") {
		for _, m := range link.FindAllStringSubmatch(code.ReplaceAllString(fence.ReplaceAllString(read(t, page), ""), ""), -1) {
			target := lo.Ternary(m[1] == "", page, filepath.Join(filepath.Dir(page), m[1]))
			if _, err := os.Stat(target); !assert.NoError(t, err, page) || m[2] == "" {
				continue
			}
			anchors := lo.Map(heading.FindAllStringSubmatch(read(t, target), -1), func(h []string, _ int) string {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-")
			})
			assert.Contains(t, anchors, m[2], "%s links to %s", page, target)
		}
	}
}
