//go:build thorough && linux

package spark_test

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/colinmarc/hdfs/v2"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	_ "github.com/thence/thence/io/hdfs"
	"github.com/thence/thence/io/parquet"
	"github.com/thence/thence/task"
)

const submitter = "alice"

func init() { programs["warehouse"] = warehouse }

// warehouse joins in the HDFS folder that FOLDER names. A task of the join kills its container.
func warehouse(ctx context.Context, on ...chain.Option) {
	folder := os.Getenv("FOLDER")
	out := folder + "/" + lo.Ternary(*master == "", "local", "remote")
	words := func(name string) chain.Chain[string, int64] {
		return ending(io.TextInput(folder+"/"+name).Try(tokenize), func() { meet("first") }).Combine(task.Add)
	}
	joined := ending(words("a").Join(words("b"), func(word string, a, b int64) row { return row{word, a + b} }), func() {
		if once("killed") {
			lo.Must0(syscall.Kill(executor(), syscall.SIGKILL))
			await("never", 1)
		}
	})
	report, err := joined.
		Then(parquet.Output[string, row](out+"/parquet", io.Parts(2)).PartitionBy("odd", func(_ string, r row) int64 { return r.Count % 2 })).
		Then(io.CSVOutput[string, row](out+"/joined.csv", io.SingleFile())).Execute(ctx, on...)
	fmt.Println(err, report.Counters)
}

// A home is a folder of HDFS that only the submitter can enter. Containers run as this process's account.
type home struct {
	*hdfs.Client
	path, url string
}

// onYARN has this test's programs act as the submitter. It returns the properties that they need.
func onYARN(t *testing.T, files map[string]string) (h home, conf []string) {
	t.Helper()
	server(t, "THENCE_YARN")
	as := func(user string) *hdfs.Client {
		client := lo.Must(hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{strings.TrimPrefix(server(t, "THENCE_HDFS"), "hdfs://")}, User: user}))
		t.Cleanup(func() { _ = client.Close() })
		return client
	}
	superuser := as("hdfs")
	require.NoError(t, superuser.MkdirAll("/user", 0o755))
	require.NoError(t, superuser.MkdirAll("/user/"+submitter, 0o700))
	require.NoError(t, superuser.Chown("/user/"+submitter, submitter, submitter))
	h = home{Client: as(submitter), path: "/user/" + submitter + "/" + rand.Text()}
	h.url = os.Getenv("THENCE_HDFS") + h.path
	require.NoError(t, h.Mkdir(h.path, 0o700))
	for name, content := range files {
		file := lo.Must(h.Create(h.path + "/" + name))
		lo.Must(file.Write([]byte(content)))
		for hdfs.IsErrReplicating(file.Close()) {
		}
	}
	_, err := io.TextInput(h.url).Collect(t.Context())
	require.ErrorIs(t, err, fs.ErrPermission, "the containers' account must have no rights of its own")
	t.Setenv("HADOOP_USER_NAME", submitter)
	t.Setenv("FOLDER", h.url)
	return h, []string{
		"spark.yarn.jars=local:" + os.Getenv("SPARK_HOME") + "/jars/*", "spark.executorEnv.FOLDER=" + h.url,
		"spark.executorEnv.SPARK_LOCAL_IP=127.0.0.1", "spark.yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1",
	}
}

// files returns the content of those below a folder, which must all be the submitter's.
func (h home) files(t *testing.T, folder string) map[string]string {
	t.Helper()
	found, root := map[string]string{}, h.path+"/"+folder
	require.NoError(t, h.Walk(root, func(path string, info os.FileInfo, err error) error {
		require.NoError(t, err)
		assert.Equal(t, submitter, info.(*hdfs.FileInfo).Owner(), path)
		if !info.IsDir() {
			found[strings.TrimPrefix(path, root)] = string(lo.Must(h.ReadFile(path)))
		}
		return nil
	}))
	return found
}

func TestYARNJoinsThoughAContainerIsKilled(t *testing.T) {
	h, conf := onYARN(t, map[string]string{"a": prose(1, 6000), "b": prose(2, 6000)})
	local := startProgram(t, "warehouse", "").finish(t)
	remote := startProgram(t, "warehouse", "yarn", "-conf", strings.Join(conf, " ")).finish(t)

	assert.Equal(t, "<nil> map[lines:12000]\n", local.stdout.String())
	require.Equal(t, local.stdout.String(), remote.stdout.String())
	assert.DirExists(t, filepath.Join(remote.Dir, "marks/killed"))
	want, got := h.files(t, "local"), h.files(t, "remote")
	require.Greater(t, len(want), 4)
	require.ElementsMatch(t, lo.Keys(want), lo.Keys(got))
	for name := range want {
		assert.True(t, want[name] == got[name], name)
	}
}

func TestYARNRanksPages(t *testing.T) {
	// All paths end at node 0 within two edges, so the ranks settle in three rounds.
	h, conf := onYARN(t, map[string]string{"edges": table(20_000, func(i int) string { return fmt.Sprint(i, "\t", i/150) })})
	dir, source := t.TempDir(), lo.Must(filepath.Abs("../../examples/pagerank"))
	// The example is given the import that lets it reach HDFS.
	program, extra, overlay := filepath.Join(dir, "pagerank"), filepath.Join(dir, "hdfs.go"), filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(extra, []byte(`package main; import _ "github.com/thence/thence/io/hdfs"`), 0o600))
	require.NoError(t, os.WriteFile(overlay, lo.Must(json.Marshal(map[string]any{"Replace": map[string]string{source + "/hdfs.go": extra}})), 0o600))
	output, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", overlay, "-o", program, source).CombinedOutput()
	require.NoError(t, err, "%s", output)

	start(t, dir, program, h.url+"/edges", h.url+"/local").finish(t)
	flags := lo.FlatMap(conf, func(property string, _ int) []string { return []string{"-spark-conf", property} })
	start(t, dir, program, append(flags, "-spark", "yarn", h.url+"/edges", h.url+"/remote")...).finish(t)

	ranks := func(folder string) (all string) {
		files := h.files(t, folder)
		for _, name := range slices.Sorted(maps.Keys(files)) {
			all += files[name]
		}
		return all
	}
	require.Equal(t, 20_000, strings.Count(ranks("local"), "\n"))
	requireSame(t, ranks("local"), ranks("remote"))
}
