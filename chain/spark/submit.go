package spark

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
)

//go:embed thence_driver.py thence_tasks.py
var scripts embed.FS

// The files in an application's folder, which only this user can read.
const (
	scriptFile  = "thence_driver.py"
	programFile = "thence-program"
	socketFile  = "socket"
	logFile     = "spark.log"
)

// These match the properties that are kept off spark-submit's command line.
var (
	secretName  = regexp.MustCompile(`(?i)secret|password|token|credential|key|Env\.|JavaOptions$|^spark\.hadoop\.`)
	secretValue = regexp.MustCompile(`(?i)://[^/]*@|(secret|password|pwd|token|credential|key|sig)=`)
)

// neededAtLaunch matches those of them that spark-submit itself reads, to start the driver's JVM and to log in.
var neededAtLaunch = regexp.MustCompile(`^spark\.driver\.|\.keytab$`)

// findSubmit returns the path of spark-submit.
func findSubmit() (string, error) {
	home := os.Getenv("SPARK_HOME")
	if home == "" {
		path, err := exec.LookPath("spark-submit")
		if err != nil {
			return "", errors.New("spark-submit was not found: set SPARK_HOME, or add Spark's bin folder to PATH")
		}
		return path, nil
	}
	path, err := exec.LookPath(filepath.Join(home, "bin", "spark-submit"))
	if err != nil {
		return "", fmt.Errorf("spark-submit was not found: SPARK_HOME is %s, which has no bin/spark-submit", home)
	}
	return path, nil
}

// arguments returns those of spark-submit, and the properties that go to the application by its socket instead.
func (s submission) arguments(folder string) (args []string, private map[string]string) {
	args, private = []string{"--master", s.master, "--deploy-mode", "client"}, map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(s.conf)) {
		if (secretName.MatchString(key) || secretValue.MatchString(s.conf[key])) && !neededAtLaunch.MatchString(key) {
			private[key] = s.conf[key]
		} else {
			args = append(args, "--conf", key+"="+s.conf[key])
		}
	}
	return append(args, filepath.Join(folder, scriptFile), folder), private
}

func (s submission) environment() []string {
	env := os.Environ()
	if strings.HasPrefix(s.master, "local") {
		// Nothing need listen beyond this machine. The JVM only moves bytes, so it is better started fast than optimised.
		env = append(env, "SPARK_LOCAL_IP="+cmp.Or(os.Getenv("SPARK_LOCAL_IP"), "127.0.0.1"),
			"SPARK_SUBMIT_OPTS=-XX:TieredStopAtLevel=1 "+os.Getenv("SPARK_SUBMIT_OPTS"))
	}
	return env
}

// submit starts an application, and waits until it can take work.
func submit(ctx context.Context, s submission, logger *slog.Logger) (*application, error) {
	command, err := findSubmit()
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "thence-spark-")
	if err != nil {
		return nil, err
	}
	a := &application{submission: s, folder: folder, shared: map[string]bool{}, exited: make(chan struct{})}
	args, private := s.arguments(folder)
	var id string
	err = a.launch(ctx, command, args)
	if err == nil {
		// Beside its budget, a task has what user code holds, the Go runtime, and a Python process.
		taskMiB := s.memory>>20*5/4 + 384
		err = a.call(ctx, "start", map[string]any{"Conf": private, "Name": filepath.Base(os.Args[0]), "TaskMiB": taskMiB}, nil, &id)
	}
	if err != nil {
		a.close()
		return nil, err
	}
	a.started = true
	logger.InfoContext(ctx, "Spark application started", "id", id, "log", filepath.Join(folder, logFile))
	return a, nil
}

// launch runs spark-submit, and waits for the script to call back.
func (a *application) launch(ctx context.Context, command string, args []string) error {
	if err := errors.Join(a.copyProgram(), os.CopyFS(a.folder, scripts)); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", filepath.Join(a.folder, socketFile))
	if err != nil {
		return err
	}
	defer listener.Close() //nolint:errcheck // it may have been closed already
	a.log, err = os.Create(filepath.Join(a.folder, logFile))
	if err != nil {
		return err
	}
	cmd := exec.Command(command, args...) // It has no context, as the application outlives this execution.
	cmd.Env, cmd.Stdout, cmd.Stderr = a.environment(), a.log, a.log
	kill, err := startDetached(cmd)
	if err != nil {
		return err
	}
	a.kill = kill
	go func() {
		a.exitErr = cmd.Wait()
		close(a.exited)
		_ = listener.Close()
	}()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	a.conn, err = listener.Accept()
	if err != nil {
		return a.lost(ctx)
	}
	return nil
}

func (a *application) copyProgram() (err error) {
	path := a.binary
	if path == "" {
		path, err = os.Executable()
		if err != nil {
			return err
		}
	}
	program, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("the program for Spark's executors: %w", err)
	}
	defer program.Close() //nolint:errcheck // it is only read
	return a.write(programFile, program)
}

func (a *application) write(name string, content io.Reader) error {
	file, err := os.OpenFile(filepath.Join(a.folder, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// noise matches the lines of Spark's log that never say why it failed.
var noise = regexp.MustCompile(`^\s*$|^\s+(at |\.\.\. )| INFO |^WARNING: Using incubator`)

// logTail returns the end of Spark's log.
func (a *application) logTail() string {
	const window, shown = 64 << 10, 10
	info, err := a.log.Stat()
	if err != nil {
		return ""
	}
	tail, _ := io.ReadAll(io.NewSectionReader(a.log, max(0, info.Size()-window), window))
	lines := lo.Reject(strings.Split(string(tail), "\n"), func(line string, _ int) bool { return noise.MatchString(line) })
	return strings.Join(lo.Map(lines[max(0, len(lines)-shown):], func(line string, _ int) string { return "\n\t" + line }), "")
}
