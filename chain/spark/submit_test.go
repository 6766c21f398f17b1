//go:build unix

package spark_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/spark"
	"github.com/thence/thence/io"
)

// fakeSpark makes a shell script the spark-submit of SPARK_HOME, which it returns.
func fakeSpark(t *testing.T, script string) string {
	t.Helper()
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, "bin"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(home, "bin", "spark-submit"), []byte("#!/bin/sh\n"+script), 0o700))
	t.Setenv("SPARK_HOME", home)
	return home
}

// refusal returns the error of a job, which must leave nothing.
func refusal(ctx context.Context, t *testing.T, option chain.Option) error {
	t.Helper()
	dir := t.TempDir()
	_, err := chain.Of(chain.Pair[int, int]{}).Then(io.TextOutput[int, int](filepath.Join(dir, "out"))).Execute(ctx, option)
	require.Error(t, err)
	require.Empty(t, lo.Must(os.ReadDir(dir)))
	return err
}

func TestWithoutSparkTheErrorIsOneLine(t *testing.T) {
	empty := t.TempDir()
	t.Setenv("PATH", empty)
	t.Setenv("SPARK_HOME", "")
	assert.EqualError(t, refusal(t.Context(), t, spark.Cluster("local")), "spark-submit was not found: set SPARK_HOME, or add Spark's bin folder to PATH")
	t.Setenv("SPARK_HOME", empty)
	assert.EqualError(t, refusal(t.Context(), t, spark.Cluster("local")), "spark-submit was not found: SPARK_HOME is "+empty+", which has no bin/spark-submit")
}

func TestWrongOptionsAreRefusedBeforeSparkStarts(t *testing.T) {
	home := fakeSpark(t, `touch "$SPARK_HOME/started"`)
	for want, option := range map[string]chain.Option{
		"master is empty":                  spark.Cluster(""),
		`"executor.cores" is no Spark`:     spark.Cluster("local", spark.Conf("executor.cores", "2")),
		`"spark.secret" is no Spark`:       spark.Cluster("local", spark.Conf("spark.secret=hidden", "")),
		"program for Spark's executors: o": spark.Cluster("local", spark.Binary(filepath.Join(home, "missing"))),
	} {
		assert.ErrorContains(t, refusal(t.Context(), t, option), want)
	}
	assert.NoFileExists(t, filepath.Join(home, "started"))
}

func TestSettingsTravelAsArgumentsButSecretsDoNot(t *testing.T) {
	home := fakeSpark(t, `printf '%s\n' "$@" >"${0%/bin/*}/arguments"
printf '26/01/01 INFO Starting\nError: no such master\n\tat org.apache.spark.Main\n' >&2
exit 7`)
	t.Setenv("SPARK_HOME", "")
	t.Setenv("PATH", filepath.Join(home, "bin"))

	err := refusal(t.Context(), t, spark.Cluster("a b;c",
		spark.Conf("spark.app.name", "first"), spark.Conf("spark.app.name", `$(x) "y"`), spark.Conf("spark.driver.memory", "2g"),
		spark.Conf("spark.kerberos.keytab", "me.keytab"), spark.Conf("spark.pyspark.python", "/opt/turnkey/python"),
		spark.Conf("spark.executor.extraJavaOptions", "-Dpassword=hidden"), spark.Conf("spark.yarn.appMasterEnv.ANY", "hidden"),
		spark.Conf("spark.executorEnv.ANY", "hidden"), spark.Conf("spark.hadoop.fs.s3a.x", "hidden"),
		spark.Conf("spark.authenticate.secret", "hidden"), spark.Conf("spark.my.url", "db://me:hidden@host"),
		spark.Conf("spark.my.jdbc", "jdbc:db://host/name?Password=hidden"), spark.Conf("spark.executorEnv.KeyFile", "hidden")))

	require.EqualError(t, err, "spark-submit ended early (exit status 7)\n\tError: no such master")
	args := strings.Split(strings.TrimSpace(string(lo.Must(os.ReadFile(filepath.Join(home, "arguments"))))), "\n")
	assert.Equal(t, []string{
		"--master", "a b;c", "--deploy-mode", "client",
		"--conf", `spark.app.name=$(x) "y"`, "--conf", "spark.driver.memory=2g", "--conf", "spark.kerberos.keytab=me.keytab",
		"--conf", "spark.pyspark.python=/opt/turnkey/python",
	}, args[:len(args)-2])
	assert.NoDirExists(t, args[len(args)-1])
}

func TestACancelWhileSparkStartsEndsIt(t *testing.T) {
	home := fakeSpark(t, `echo $$ >"$SPARK_HOME/new"; mv "$SPARK_HOME/new" "$SPARK_HOME/pid"; exec sleep 600`)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			if _, err := os.Stat(filepath.Join(home, "pid")); err == nil {
				cancel()
			}
		}
	}()
	require.ErrorIs(t, refusal(ctx, t, spark.Cluster("local")), context.Canceled)
	pid := lo.Must(strconv.Atoi(strings.TrimSpace(string(lo.Must(os.ReadFile(filepath.Join(home, "pid")))))))
	assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
}
