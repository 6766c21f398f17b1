package examples

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/sebdah/goldie/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	// With these imported, a change to the library spoils cached test results.
	_ "github.com/thence/thence/chain/job"
	"github.com/thence/thence/internal/faulttest/effort"
	_ "github.com/thence/thence/io"
	_ "github.com/thence/thence/task"
)

const inputs = "../testdata/examples"

var (
	programs = []string{"copy", "fivestar", "sessions", "sort", "streaming", "tfidf", "tutorial", "wordcount", "wordswithsamecount"}
	binaries string
	// settings are the defaults, and flags that force spills on the real data.
	settings = [][]string{nil, {"-workers", "1", "-memory", "1MiB"}}
)

func TestMain(m *testing.M) {
	binaries = lo.Must(os.MkdirTemp("", "examples"))
	defer os.RemoveAll(binaries) //nolint:errcheck // It is temporary.
	m.Run()
}

// build links every program once.
var build = sync.OnceValue(func() error {
	args := []string{"build", "-buildvcs=false", "-o", binaries}
	if !effort.Thorough {
		args = append(args, "-ldflags=-s -w") // Linking takes half as long.
	}
	for _, program := range programs {
		// Reading the folder ties cached test results to its files.
		if _, err := os.ReadDir(program); err != nil {
			return err
		}
		args = append(args, "./"+program)
	}
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
})

func binary(t *testing.T, program string) string {
	t.Helper()
	require.NoError(t, build())
	return filepath.Join(binaries, program+lo.Ternary(runtime.GOOS == "windows", ".exe", ""))
}

type result struct {
	stdout, stderr string
	code           int
}

// run runs a command line in dir. The word OUT stands for out.
func run(t *testing.T, dir, line, out string, stdin []byte, flags ...string) result {
	t.Helper()
	words := lo.ReplaceAll(strings.Fields(line), "OUT", out)
	var stdout, stderr strings.Builder
	command := exec.CommandContext(t.Context(), binary(t, words[0]), slices.Concat(flags, words[1:])...)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = dir, bytes.NewReader(stdin), &stdout, &stderr
	err := command.Run()
	require.NotNil(t, command.ProcessState, "%v", err)
	return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return content
}

// sameRows compares bytes, but lets tfidf's weights differ as logarithms do between processors.
func sameRows(line string) func(actual, expected []byte) bool {
	if !strings.HasPrefix(line, "tfidf") {
		return bytes.Equal
	}
	return func(actual, expected []byte) bool {
		return slices.EqualFunc(strings.Split(string(actual), "\t"), strings.Split(string(expected), "\t"), func(a, b string) bool {
			x, errX := strconv.ParseFloat(a, 64)
			y, errY := strconv.ParseFloat(b, 64)
			return a == b || errX == nil && errY == nil && math.Abs(x-y) <= 1e-12
		})
	}
}

func TestGoldenFiles(t *testing.T) {
	const tutorial = "tutorial -input chapters -words scores.tsv -output OUT -tutorial "
	for _, c := range []struct{ golden, line string }{
		{"readme", "wordswithsamecount ../tide.txt OUT"},
		{"wordswithsamecount", "wordswithsamecount harbour.txt OUT"},
		{"wordcount", "wordcount harbour.txt OUT"},
		{"wordcount-patterns", "wordcount -patternFile unwanted.txt harbour.txt OUT"},
		{"sort", "sort unsorted.txt OUT"},
		{"sessions", "sessions views.tsv OUT"},
		{"fivestar", "fivestar ratings.tsv movies.txt OUT"},
		{"copy", "copy table.tsv OUT"},
		{"copy-header", "copy header.tsv OUT"},
		{"tfidf", "tfidf docs.tsv stop.tsv OUT"},
		{"tutorial-copy", tutorial + "0"},
		{"tutorial-copy", tutorial + "1"},
		{"tutorial-map", tutorial + "2"},
		{"tutorial-map", tutorial + "map"},
		{"tutorial-flatmap", tutorial + "3"},
		{"tutorial-flatmap", tutorial + "flatmap"},
		{"tutorial-wordcount", tutorial + "4"},
		{"tutorial-wordcount", tutorial + "wordcount"},
		{"tutorial-join", tutorial + "5"},
		{"tutorial-join", tutorial + "join"},
		{"tutorial-size", tutorial + "pipes"},
		{"tutorial-size", tutorial + "block"},
	} {
		t.Run(c.golden, func(t *testing.T) {
			golden := goldie.New(t, goldie.WithFixtureDir(filepath.Join(inputs, "golden")), goldie.WithEqualFn(sameRows(c.line)))
			for _, flags := range settings {
				got := run(t, inputs, c.line, "-", nil, flags...)
				require.Zero(t, got.code, got.stderr)
				golden.Assert(t, c.golden, []byte(got.stdout))
			}
		})
	}
}

func TestStandardInput(t *testing.T) {
	for _, c := range []struct{ file, line string }{
		{"harbour.txt", "wordswithsamecount %s -"},
		{"unwanted.txt", "wordcount -patternFile %s harbour.txt -"},
		{"unsorted.txt", "sort %s -"},
		{"views.tsv", "sessions %s -"},
		{"movies.txt", "fivestar ratings.tsv %s -"},
		{"table.tsv", "copy %s -"},
		{"docs.tsv", "tfidf %s stop.tsv -"},
		{"chapters/1.txt", "tutorial -tutorial 5 -input %s -words scores.tsv -output -"},
	} {
		piped := run(t, inputs, fmt.Sprintf(c.line, "-"), "", read(t, inputs, c.file))
		require.NotEmpty(t, piped.stdout, piped.stderr)
		assert.Equal(t, run(t, inputs, fmt.Sprintf(c.line, c.file), "", nil).stdout, piped.stdout, c.line)
	}
}

func TestTFIDFReportsEveryTrappedRow(t *testing.T) {
	got := run(t, inputs, "tfidf docs.tsv stop.tsv OUT", filepath.Join(t.TempDir(), "out"), nil)
	assert.Zero(t, got.code)
	assert.Regexp(t, `^trapped line 4 of "docs.tsv", "document3\\tnever counted": .*"doc" and digits\ntrapped line 6 of "docs.tsv", "no tab here": .*\n$`, got.stderr)
}

func TestTutorialUsage(t *testing.T) {
	for line, complaint := range map[string]string{
		"tutorial -tutorial 0 -input chapters":           "are required",
		"tutorial -tutorial 6 -input chapters -output -": `no case "6"`,
		"tutorial -tutorial 5 -input chapters -output -": "needs -words",
	} {
		got := run(t, inputs, line, "", nil)
		assert.Equal(t, 2, got.code)
		assert.Contains(t, got.stderr, complaint)
	}
}

func TestRealData(t *testing.T) {
	data := os.Getenv("THENCE_DATA")
	if data == "" {
		t.Skip("THENCE_DATA is not set")
	}
	const tutorial = "tutorial -input scalding/hello.txt -words scalding/word_scores.tsv -output OUT -tutorial "
	for _, c := range []struct{ line, part, want string }{
		{"wordswithsamecount books/moby-dick-2701-0.txt OUT", "r", "books/expected-moby-dick-samecount.tsv"},
		{"wordcount books/moby-dick-2701-0.txt OUT", "r", "books/expected-moby-dick-wordcount.tsv"},
		{"copy impatient/rain.txt OUT", "m", "impatient/rain.txt"},
		{"fivestar movielens/u.data movielens/u.item OUT", "r", "movielens/expected-five-star.tsv"},
		{"tfidf impatient/rain.txt impatient/en.stop OUT", "r", "impatient/expected-part5-tfidf.tsv"},
		{"tfidf impatient/rain-part6.txt impatient/en.stop OUT", "r", "impatient/expected-part5-tfidf.tsv"},
		{tutorial + "4", "r", "scalding/published-wordcount.tsv"},
		{tutorial + "5", "r", "scalding/expected-tutorial5.tsv"},
	} {
		for _, flags := range settings {
			out := filepath.Join(t.TempDir(), "out")
			got := run(t, data, c.line, out, nil, flags...)
			require.Zero(t, got.code, got.stderr)
			assert.Equal(t, strings.Contains(c.line, "part6"), got.stderr != "", got.stderr)
			assert.FileExists(t, filepath.Join(out, "_SUCCESS"))
			parts := lo.Must(filepath.Glob(filepath.Join(out, "part-"+c.part+"-00000*")))
			require.Len(t, parts, 1, c.line)
			assert.True(t, sameRows(c.line)(read(t, parts[0]), read(t, data, c.want)), "%s %v", c.line, flags)
		}
	}

	titles := slices.Collect(strings.Lines(string(read(t, data, "movielens/u.item"))))
	slices.Sort(titles)
	book := strings.Split(strings.TrimSuffix(string(read(t, data, "books/moby-dick-2701-0.txt")), "\n"), "\n")
	slices.Sort(book)
	unwanted := strings.Fields(string(read(t, data, "impatient/en.stop")))
	counts := lo.Reject(slices.Collect(strings.Lines(string(read(t, data, "books/expected-moby-dick-wordcount.tsv")))), func(row string, _ int) bool {
		return slices.Contains(unwanted, strings.Fields(row)[0])
	})
	for line, want := range map[string][]string{
		"sort movielens/u.item -":                                               titles,
		"sort books/moby-dick-2701-0.txt -":                                     {strings.Join(book, "\n"), "\n"},
		"wordcount -patternFile impatient/en.stop books/moby-dick-2701-0.txt -": counts,
	} {
		for _, flags := range settings {
			assert.True(t, strings.Join(want, "") == run(t, data, line, "", nil, flags...).stdout, "%s %v", line, flags)
		}
	}
}

func TestWordsWithSameCountStaysSmall(t *testing.T) {
	effort.SkipIfQuick(t)
	info, err := os.Stat(binary(t, "wordswithsamecount"))
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(16_000_000))
}

func TestWordcountIsLight(t *testing.T) {
	effort.SkipIfQuick(t)
	require.NoError(t, build())
	withoutCgo := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Env = append(os.Environ(), "CGO_ENABLED=0")
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	withoutCgo("build", "-buildvcs=false", "-o", t.TempDir(), "./wordcount")
	linked := withoutCgo("list", "-deps", "./wordcount")
	require.Contains(t, linked, "thence/chain/job")
	for _, heavy := range []string{"parquet", "gocloud.dev", "hdfs", "aws", "google.golang.org", "net/http"} {
		assert.NotContains(t, linked, heavy)
	}
}
