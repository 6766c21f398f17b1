package hdfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/colinmarc/hdfs/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// listen serves each connection to the returned address until the test ends.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			go func() {
				serve(conn)
				_ = conn.Close()
			}()
		}
	}()
	return listener.Addr().String()
}

// readUntil reads from conn until it has seen text.
func readUntil(conn net.Conn, text string) (seen []byte) {
	for piece := make([]byte, 4096); !bytes.Contains(seen, []byte(text)); {
		n, err := conn.Read(piece)
		seen = append(seen, piece[:n]...)
		if err != nil {
			break
		}
	}
	return seen
}

func TestACancelEndsTheWaitForASilentNameNode(t *testing.T) {
	configure(t)
	t.Setenv("HADOOP_USER_NAME", "somebody")
	ctx, cancel := context.WithCancel(t.Context())
	address := listen(t, func(conn net.Conn) {
		assert.Contains(t, string(readUntil(conn, "getServerDefaults")), "somebody")
		cancel()
		_, _ = io.Copy(io.Discard, conn)
	})
	_, err := newStore().Stat(ctx, "hdfs://"+address+"/x")
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAPasswordInTheURLIsRefusedUnseen(t *testing.T) {
	configure(t)
	_, err := newStore().Stat(t.Context(), "hdfs://me:hush@"+listen(t, func(net.Conn) {})+"/x")
	require.ErrorContains(t, err, "store's own settings")
	assert.NotContains(t, err.Error(), "hush")
}

func TestKerberosWithoutATicket(t *testing.T) {
	configure(t, "hadoop.security.authentication", "kerberos")
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", "")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "damaged"), []byte{5, 4, 0}, 0o600))
	for _, cache := range []string{"absent", "damaged"} {
		t.Setenv("KRB5CCNAME", "FILE:"+filepath.Join(dir, cache))
		_, err := newStore().Stat(t.Context(), "hdfs://"+listen(t, func(net.Conn) {})+"/x")
		require.ErrorContains(t, err, "kinit")
		assert.NotErrorIs(t, err, fs.ErrNotExist, "a missing ticket is no missing input")
	}
}

func TestATokenIsChosenByItsService(t *testing.T) {
	// Hadoop's Credentials: for each token its alias, identifier, password, kind and service, each after its length.
	file := []byte("HDTS\x00\x05")
	for _, token := range [][2]string{
		{"kms-dt", "127.0.0.1:1"}, {hdfs.HDFSDelegationTokenKind, "ha-hdfs:Main"}, {hdfs.HDFSDelegationTokenKind, "ha-hdfs:other"},
		{hdfs.HDFSDelegationTokenKind, "127.0.0.1:2"}, {hdfs.HDFSDelegationTokenKind, "localhost:3"},
	} {
		for _, field := range []string{token[1], "id", "hush", token[0], token[1]} {
			file = append(append(file, byte(len(field))), field...)
		}
	}
	name := filepath.Join(t.TempDir(), "tokens")
	require.NoError(t, os.WriteFile(name, append(file, 0), 0o600))
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", name)
	t.Setenv("KRB5CCNAME", name+".absent")
	for _, c := range []struct{ cluster, nameNode, want string }{
		{"Main", "127.0.0.1:2", "ha-hdfs:Main"}, {"other", "127.0.0.1:1", "ha-hdfs:other"}, {"solo", "localhost:2", "127.0.0.1:2"},
		{"localhost:3", "localhost:3", "localhost:3"}, {"third", "127.0.0.1:1", ""},
	} {
		options := hdfs.ClientOptionsFromConf(map[string]string{"hadoop.security.authentication": "kerberos"})
		options.Addresses = []string{c.nameNode}
		err := logIn(t.Context(), &options, c.cluster)
		if c.want == "" {
			require.ErrorContains(t, err, "has no token for third")
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, c.want, options.Token.Service)
	}
}

// This guards the reach into the client against a new version of it.
func TestRenameAsksTheNameNodeNotToReplace(t *testing.T) {
	// Rename2RequestProto: src, dst, and field 3, overwriteDest.
	const request = "\x0a\x02/a\x12\x02/b\x18"
	sent := make(chan []byte, 1)
	address := listen(t, func(conn net.Conn) { sent <- readUntil(conn, request) })
	client, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{address}, User: "somebody"})
	require.NoError(t, err)
	defer func() { _ = client.Close() }()
	require.NotErrorIs(t, renameIfAbsent(client, "/a", "/b"), errClientChanged)
	assert.Contains(t, string(<-sent), request+"\x00")
}

func TestCloseIsRetried(t *testing.T) {
	broken := errors.New("broken")
	for name, c := range map[string]struct {
		putOff, recoveries int
		then, want         error
	}{
		"until the blocks are reported": {putOff: 5, recoveries: -1},
		"but not after a failure":       {putOff: 1, recoveries: -1, then: broken, want: broken},
		"then the lease is recovered":   {putOff: 1000, recoveries: 2},
		"but not for ever":              {putOff: 1000, recoveries: 1000, want: errNotReplicated},
	} {
		synctest.Test(t, func(t *testing.T) {
			err := complete(t.Context(), func() error {
				c.putOff--
				if c.putOff >= 0 {
					return &fs.PathError{Err: hdfs.ErrReplicating}
				}
				return c.then
			}, func() (bool, error) {
				assert.Positive(t, c.recoveries, name)
				c.recoveries--
				return c.recoveries == 0, nil
			})
			assert.ErrorIs(t, err, c.want, name)
		})
	}
}
