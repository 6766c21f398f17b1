package hdfs

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// configure points HADOOP_CONF_DIR at files that hold just these names and values.
func configure(t *testing.T, properties ...string) {
	text := "<?xml version=\"1.0\"?>\n<configuration>\n"
	for i := 0; i < len(properties); i += 2 {
		text += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>\n", properties[i], properties[i+1])
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "hdfs-site.xml"), []byte(text+"</configuration>\n"), 0o600))
	t.Setenv("HADOOP_CONF_DIR", dir)
	t.Setenv("SPARK_USER", "")
}

func TestEveryNameOfAClusterResolvesToOne(t *testing.T) {
	t.Setenv("THENCE_TEST_DOMAIN", "test")
	configure(t,
		"fs.defaultFS", "\n  hdfs://${home}/\n", "home", "Main",
		"dfs.nameservices", "Main, solo, broken",
		"dfs.ha.namenodes.Main", "a, b",
		"dfs.namenode.rpc-address.Main.a", "a.${env.THENCE_TEST_DOMAIN}:8020",
		"dfs.namenode.rpc-address.Main.b", "b.test:${env.THENCE_TEST_UNSET:-9000}",
		"dfs.namenode.rpc-address.solo", "c.test")
	s := newStore()
	for name, want := range map[string]string{
		"hdfs:///x/":           "hdfs://Main/x",
		"hdfs://Main/x":        "hdfs://Main/x",
		"hdfs://A.test/y/../x": "hdfs://Main/x",
		"hdfs://b.test:9000/x": "hdfs://Main/x",
		"hdfs://c.test:8020":   "hdfs://solo/",
		"hdfs://d.test/x":      "hdfs://d.test:8020/x",
	} {
		got, err := s.Resolve(t.Context(), name)
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
	conf, err := loadConfig()
	require.NoError(t, err)
	_, nameNodes, err := conf.cluster("")
	require.NoError(t, err)
	assert.Equal(t, []string{"a.test:8020", "b.test:9000"}, nameNodes)
	_, err = s.Resolve(t.Context(), "hdfs://broken/x")
	assert.ErrorContains(t, err, "dfs.namenode.rpc-address")
}

func TestNoDefaultCluster(t *testing.T) {
	for _, defaultFS := range []string{"", "file:///", "s3a://bucket", "viewfs://mounts"} {
		configure(t, "fs.defaultFS", defaultFS)
		_, err := newStore().Resolve(t.Context(), "hdfs:///x")
		assert.ErrorContains(t, err, "HADOOP_CONF_DIR")
	}
}

func TestDamagedConfigurationIsNamed(t *testing.T) {
	configure(t, "a", "<")
	_, err := newStore().Resolve(t.Context(), "hdfs:///x")
	assert.ErrorContains(t, err, os.Getenv("HADOOP_CONF_DIR"))
}

func TestLayout(t *testing.T) {
	for _, c := range []struct {
		properties []string
		want       layout
	}{
		{nil, layout{512, 3, 0o022}},
		{[]string{"dfs.blocksize", "256M", "dfs.replication", " 2 "}, layout{256 << 20, 2, 0o022}},
		{[]string{"dfs.block.size", "1048576", "fs.permissions.umask-mode", "077"}, layout{1 << 20, 3, 0o077}},
		{[]string{"fs.permissions.umask-mode", "u=rwx,g=rx,o="}, layout{512, 3, 0o027}},
		{[]string{"dfs.blocksize", "big"}, layout{}},
		{[]string{"dfs.blocksize", "9999999999t"}, layout{}},
		{[]string{"dfs.replication", "0"}, layout{}},
		{[]string{"fs.permissions.umask-mode", "999"}, layout{}},
	} {
		configure(t, c.properties...)
		conf, err := loadConfig()
		require.NoError(t, err)
		got, err := conf.layout(512, 3)
		if c.want == (layout{}) {
			require.ErrorContains(t, err, c.properties[0])
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
}
