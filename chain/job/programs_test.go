package job

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	osexec "os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/chaintest"
	"github.com/thence/thence/chain/spark"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/io"
)

// hostile is text that would act on a terminal or in a page.
const hostile = "\x1b[2J<script>\xff"

// programs are run by the test binary, as a process of their own.
var programs = map[string]func(ctx context.Context, in, out string) error{
	"copy": copyLines,
	"spark": func(ctx context.Context, in, out string) error {
		_, err := lines(in).Then(output(out)).Execute(ctx, spark.Cluster("local[1]"))
		return err
	},
	"check": func(ctx context.Context, in, out string) error {
		return chaintest.Check(ctx, lines(in).Then(output(out)))
	},
	"twice": func(ctx context.Context, in, out string) error {
		return errors.Join(copyLines(ctx, in, out), copyLines(ctx, in, out+"2"))
	},
	"tee": func(ctx context.Context, in, out string) error {
		_, err := lines(in).Then(output(out)).Then(output("-")).Execute(ctx)
		return err
	},
	// It writes a file in its first stage, and waits for a line of standard input in its second.
	"pause": func(ctx context.Context, in, out string) error {
		_, err := lines(in).Then(output(out)).SortByKey().Filter(func(int64, string) bool {
			_, _ = fmt.Scanln(new(string))
			return true
		}).Then(output(out + "2")).Execute(ctx)
		return err
	},
	"print": func(ctx context.Context, in, _ string) error {
		for line, err := range lines(in).All(ctx) {
			if err != nil {
				return err
			}
			fmt.Println(line.Value)
		}
		return nil
	},
	"settings": func(ctx context.Context, _, _ string) error {
		c := exec.Configure(ctx)
		fmt.Println(c.Workers, c.Memory, c.TempDir, c.Carried["encoding"], c.Carried["overwrite"], flag.Lookup("colour").Value)
		return nil
	},
	"heap": func(ctx context.Context, in, _ string) error {
		lo.Must(io.TextInput(in).Collect(ctx, chain.Memory(1<<30)))
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		fmt.Print(stats.NextGC >> 20)
		return nil
	},
	"misused": func(context.Context, string, string) error { return fmt.Errorf("here: %w", UsageErrorf("no %d", 7)) },
	"panic":   func(context.Context, string, string) error { panic("lost") },
	"pipe": func(context.Context, string, string) error {
		return &fs.PathError{Op: "write", Path: "a helper", Err: syscall.EPIPE}
	},
	"stuck": func(context.Context, string, string) error {
		fmt.Println("ready")
		time.Sleep(time.Hour)
		return nil
	},
}

func TestMain(m *testing.M) {
	if program := programs[os.Getenv("JOB_TEST_PROGRAM")]; program != nil {
		flag.CommandLine = flag.NewFlagSet("", flag.ExitOnError)
		flag.String("colour", "red", "the program's own flag")
		flag.String("db-password", "", "another")
		os.Args[0] = "program"
		Main("IN OUT", func(ctx context.Context, args []string) error { return program(ctx, args[0], args[1]) })
	}
	m.Run()
}

// lines counts lines under a hostile name, and fails at one that says "fail".
func lines(in string) chain.Chain[int64, string] {
	return io.TextInput(in).Try(func(ctx *chain.Context, offset int64, line string, emit func(int64, string)) error {
		if line == "fail" {
			return errors.New("refused " + hostile)
		}
		ctx.Count(hostile, 1)
		emit(offset, line)
		return nil
	})
}

func output(path string) io.Output[int64, string] { return io.TextOutput[int64, string](path) }

func copyLines(ctx context.Context, in, out string) error {
	_, err := lines(in).Then(output(out)).Execute(ctx)
	return err
}

// A folder is where a test's programs run. It starts with the files "in" and "bad".
type folder struct {
	*testing.T
	dir string
}

func newFolder(t *testing.T) folder {
	t.Parallel()
	f := folder{t, t.TempDir()}
	f.write("in", "a\nb\n")
	f.write("bad", "a\nfail\n")
	return f
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) write(name, content string) {
	require.NoError(f, os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	require.NoError(f, os.WriteFile(f.path(name), []byte(content), 0o600))
}

func (f folder) read(name string) string {
	content, err := os.ReadFile(f.path(name))
	require.NoError(f, err)
	return string(content)
}

func (f folder) names() []string {
	return lo.Map(lo.Must(os.ReadDir(f.dir)), func(entry os.DirEntry, _ int) string { return entry.Name() })
}

// A process is a program with its output. It is killed if it hangs.
type process struct {
	*osexec.Cmd
	stdout, stderr strings.Builder
}

// command prepares a command line, whose first word is the program.
func (f folder) command(line string, env ...string) *process {
	words := strings.Fields(line)
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	f.Cleanup(cancel)
	p := &process{Cmd: osexec.CommandContext(ctx, lo.Must(os.Executable()), words[1:]...)}
	p.Dir, p.Stdout, p.Stderr = f.dir, &p.stdout, &p.stderr
	p.Env = append(append(os.Environ(), "JOB_TEST_PROGRAM="+words[0], "GORACE=atexit_sleep_ms=0"), env...)
	return p
}

// run requires an exit code, and returns what was printed.
func (f folder) run(code int, line string, env ...string) (stdout, stderr string) {
	f.Helper()
	p := f.command(line, env...)
	require.NoError(f, p.Start())
	f.wait(p, code)
	return p.stdout.String(), p.stderr.String()
}

func (f folder) wait(p *process, code int) {
	f.Helper()
	err := p.Wait()
	require.Equal(f, code, p.ProcessState.ExitCode(), "%v: %v: %s", p.Args[1:], err, &p.stderr)
}
