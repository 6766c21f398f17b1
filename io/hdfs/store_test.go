package hdfs

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/files/remote"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/vfstest"
)

// realNameNode returns the address of the NameNode that .ci/servers starts, and a path that is free on it.
func realNameNode(t *testing.T) (address, dir string) {
	url := os.Getenv("THENCE_HDFS")
	if url == "" {
		t.Skip("THENCE_HDFS is not set")
	}
	return strings.TrimPrefix(url, "hdfs://"), "/test/" + rand.Text()
}

// realDir configures the real NameNode as the default, and returns a free name on it.
func realDir(t *testing.T, properties ...string) string {
	address, dir := realNameNode(t)
	configure(t, append(properties, "fs.defaultFS", "hdfs://"+address)...)
	return "hdfs://" + dir
}

func TestConforms(t *testing.T) {
	address, dir := realNameNode(t)
	dir = "hdfs://" + address + dir
	store, err := vfs.For(t.Context(), dir)
	require.NoError(t, err)
	require.NoError(t, vfstest.Check(t.Context(), store, dir))
}

func TestFilesAreMadeAsConfigured(t *testing.T) {
	s, dir := newStore(), realDir(t, "dfs.blocksize", "1m", "dfs.replication", "2", "fs.permissions.umask-mode", "027")
	for _, size := range []int{1<<20 - 1, 1 << 20, 1<<20 + 1, 3 << 20} {
		name, data := fmt.Sprint(dir, "/", size), vfstest.Noise(1, size)
		require.NoError(t, vfstest.Write(t.Context(), s, name, data))
		got, err := vfstest.Read(t.Context(), s, name)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(data, got))

		c, url, err := s.Locate(t.Context(), "test", name)
		require.NoError(t, err)
		info, err := c.client.Stat(url.Path)
		require.NoError(t, err)
		assert.EqualValues(t, 1<<20, status(info).GetBlocksize())
		assert.EqualValues(t, 2, status(info).GetBlockReplication())
		assert.EqualValues(t, 0o640, info.Mode())
	}
}

func TestTheUserIsSparksOrElseHadoops(t *testing.T) {
	owner, dir := newStore(), realDir(t)
	require.NoError(t, owner.MkdirAll(t.Context(), dir))
	t.Setenv("HADOOP_USER_NAME", "guest")
	require.ErrorIs(t, vfstest.Write(t.Context(), newStore(), dir+"/file", nil), fs.ErrPermission)

	c, url, err := owner.Locate(t.Context(), "test", dir)
	require.NoError(t, err)
	require.NoError(t, c.client.Chown(url.Path, "submitter", ""))
	t.Setenv("SPARK_USER", "submitter")
	require.NoError(t, vfstest.Write(t.Context(), newStore(), dir+"/file", nil))
	info, err := c.client.Stat(url.Path + "/file")
	require.NoError(t, err)
	assert.Equal(t, "submitter", status(info).GetOwner())
}

func TestTheNameNodesReasonIsShown(t *testing.T) {
	err := newStore().MkdirAll(t.Context(), realDir(t)+"/12:30")
	require.ErrorContains(t, err, "Invalid")
	assert.NotContains(t, err.Error(), "\n")
}

func TestAReplacedFileFailsItsReader(t *testing.T) {
	s, name := newStore(), realDir(t)
	require.NoError(t, vfstest.Write(t.Context(), s, name, []byte("old")))
	file, err := s.Open(t.Context(), name)
	require.NoError(t, err)
	require.NoError(t, s.RemoveAll(t.Context(), name))
	require.NoError(t, vfstest.Write(t.Context(), s, name, []byte("new")))
	_, err = io.ReadAll(file)
	assert.ErrorIs(t, err, remote.ErrChanged)
}

func TestAFileThatIsBeingWrittenIsRefused(t *testing.T) {
	s, dir := newStore(), realDir(t, "dfs.blocksize", "1m")
	require.NoError(t, s.MkdirAll(t.Context(), dir))
	for _, size := range []int{10, 1<<20 + 10} {
		name := fmt.Sprint(dir, "/", size)
		c, url, err := s.Locate(t.Context(), "test", name)
		require.NoError(t, err)
		log, err := c.client.CreateFile(url.Path, 1, 1<<20, 0o644)
		require.NoError(t, err)
		_, err = log.Write(make([]byte, size))
		require.NoError(t, err)
		require.NoError(t, log.Sync())
		_, err = s.Open(t.Context(), name)
		require.ErrorIs(t, err, errUnfinished)
		require.NoError(t, log.Abandon())
	}
}

func TestACancelEndsReading(t *testing.T) {
	s, name := newStore(), realDir(t)
	require.NoError(t, vfstest.Write(t.Context(), s, name, make([]byte, 1<<20)))
	ctx, cancel := context.WithCancel(t.Context())
	file, err := s.Open(ctx, name)
	require.NoError(t, err)
	_, err = file.Read(make([]byte, 1))
	require.NoError(t, err)
	cancel()
	_, err = io.ReadAll(file)
	require.ErrorIs(t, err, context.Canceled)
	assert.NoError(t, file.Close())
}

// The name service has two addresses that both lead to the real NameNode. The
// one in use dies after it has passed a call on, and before the answer.
func TestFailover(t *testing.T) {
	for _, call := range []string{"getFileInfo", "mkdirs", "getListing", "rename2"} {
		t.Run(call, func(t *testing.T) {
			address, dir := realNameNode(t)
			var died atomic.Bool
			relay := func(client net.Conn) {
				var dying atomic.Bool
				relay(t, client, address, func(request []byte) []byte {
					if bytes.Contains(request, []byte(call)) && died.CompareAndSwap(false, true) {
						dying.Store(true)
					}
					return request
				}, func(answer []byte) []byte { return lo.Ternary(dying.Load(), nil, answer) })
			}
			configure(t, "dfs.nameservices", "pair", "dfs.ha.namenodes.pair", "a,b",
				"dfs.namenode.rpc-address.pair.a", listen(t, relay), "dfs.namenode.rpc-address.pair.b", listen(t, relay))
			s, dir := newStore(), "hdfs://pair"+dir
			require.NoError(t, vfstest.Write(t.Context(), s, dir+"/from", []byte("x")))
			require.NoError(t, s.Rename(t.Context(), dir+"/from", dir+"/to"))
			names, err := vfstest.Names(t.Context(), s, dir)
			require.NoError(t, err)
			assert.Equal(t, []string{"to"}, names)
			assert.True(t, died.Load())

			// The client would go on dialling the relays' ports to renew its leases.
			c, _, err := s.Locate(t.Context(), "test", dir)
			require.NoError(t, err)
			assert.NoError(t, c.client.Close())
		})
	}
}

// relay passes on a client's requests and a server's answers, as edited. It hangs up in place of nil.
func relay(t *testing.T, client net.Conn, address string, request, answer func([]byte) []byte) {
	server, err := dial(t.Context(), "tcp", address)
	if !assert.NoError(t, err) {
		return
	}
	defer func() { _ = server.Close() }()
	pass := func(from, to net.Conn, edit func([]byte) []byte) {
		for piece := make([]byte, 64<<10); ; {
			n, err := from.Read(piece)
			edited := edit(piece[:n])
			if err != nil || edited == nil {
				return
			}
			_, _ = to.Write(edited)
		}
	}
	go pass(client, server, request)
	pass(server, client, answer)
}

// Two requests for the third block are turned away unheard, so the real NameNode judges the one that follows.
func TestANewBlockIsAskedForAgain(t *testing.T) {
	address, dir := realNameNode(t)
	configure(t, "dfs.blocksize", "1m")
	var asked atomic.Int32
	name := "hdfs://" + listen(t, func(client net.Conn) {
		relay(t, client, address, func(request []byte) []byte {
			if bytes.Contains(request, []byte("addBlock")) && lo.Contains([]int32{3, 4}, asked.Add(1)) {
				return bytes.ReplaceAll(request, []byte("addBlock"), []byte("notKnown"))
			}
			return request
		}, func(answer []byte) []byte {
			return bytes.ReplaceAll(answer, []byte("ipc.RpcNoSuchMethodException"), []byte("nn.NotReplicatedYetException"))
		})
	}) + dir
	s, data := newStore(), vfstest.Noise(1, 3<<20)
	require.NoError(t, vfstest.Write(t.Context(), s, name, data))
	got, err := vfstest.Read(t.Context(), s, name)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(data, got))
	assert.GreaterOrEqual(t, asked.Load(), int32(5))

	c, _, err := s.Locate(t.Context(), "test", name)
	require.NoError(t, err)
	assert.NoError(t, c.client.Close())
}

// The first request is turned away unheard, as by a NameNode that has just taken over or is too busy.
func TestANameServiceIsAskedAgainIfItSaysSo(t *testing.T) {
	address, dir := realNameNode(t)
	var refused atomic.Bool
	node := func(client net.Conn) {
		relay(t, client, address, func(request []byte) []byte {
			if bytes.Contains(request, []byte("mkdirs")) && refused.CompareAndSwap(false, true) {
				return bytes.ReplaceAll(request, []byte("mkdirs"), []byte("nodirs"))
			}
			return request
		}, func(answer []byte) []byte {
			return bytes.ReplaceAll(answer, []byte("RpcNoSuchMethodException"), []byte("retry.RetriableException"))
		})
	}
	configure(t, "dfs.nameservices", "pair", "dfs.ha.namenodes.pair", "a,b",
		"dfs.namenode.rpc-address.pair.a", listen(t, node), "dfs.namenode.rpc-address.pair.b", listen(t, node))
	s := newStore()
	require.NoError(t, s.MkdirAll(t.Context(), "hdfs://pair"+dir))
	assert.True(t, refused.Load())

	c, _, err := s.Locate(t.Context(), "test", "hdfs://pair"+dir)
	require.NoError(t, err)
	assert.NoError(t, c.client.Close())
}

func TestErasureCodingIsRefused(t *testing.T) {
	s, dir := newStore(), realDir(t)
	require.NoError(t, s.MkdirAll(t.Context(), dir))
	c, url, err := s.Locate(t.Context(), "test", dir)
	require.NoError(t, err)
	_, err = callNameNode(c.client, "setErasureCodingPolicy", arguments{"src": url.Path})
	require.NoError(t, err)
	require.ErrorIs(t, vfstest.Write(t.Context(), s, dir+"/new", nil), errErasureCoded)
	require.NoError(t, c.client.CreateEmptyFile(url.Path+"/old"))
	_, err = s.Open(t.Context(), dir+"/old")
	assert.ErrorIs(t, err, errErasureCoded)
}
