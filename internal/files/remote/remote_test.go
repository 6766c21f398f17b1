package remote_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/files/remote"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/vfstest"
)

func TestParse(t *testing.T) {
	for name, want := range map[string]string{
		"s3://b":                     "s3://b/",
		"s3://b//a/./c/":             "s3://b/a/c",
		"s3://b/a%20b#c@d:e":         "s3://b/a%20b#c@d:e",
		"s3://b/year=202?/key=1":     "s3://b/year=202?/key=1",
		"s3://b/d?y=1":               "s3://b/d?y=1",
		"hdfs:///a/../b":             "hdfs:///b",
		"hdfs://[::1]:8020/a":        "hdfs://[::1]:8020/a",
		"hdfs://name_node.test:1/é/": "hdfs://name_node.test:1/é",
	} {
		url, err := remote.Parse("open", name)
		require.NoError(t, err)
		assert.Equal(t, want, url.String())
	}
}

func TestParseRefusesCredentialsWithoutRepeatingThem(t *testing.T) {
	for _, name := range []string{
		"s3://me:hush@b/k", "s3://hush@b/k", "s3://me:hush/more+@b/k", "s3://b?anything=hush",
		"s3://b/k?X-Amz-Signature=hush", "s3://b/k?a=1&AWSAccessKeyId=hush", "s3://b/k?sv=1&sig=hush",
		"s3://b/k?secret_access_key=hush", "s3://b/?region=hush",
	} {
		_, err := remote.Parse("open", name)
		require.ErrorContains(t, err, "store's own settings", name)
		assert.NotContains(t, err.Error(), "hush")
	}
}

// server hands out exactly the ranges that it is asked for.
type server struct {
	data           []byte
	spoil          func(io.Reader) io.Reader
	requests, open int
	asked          int64
}

func (s *server) Close() error { s.open--; return nil }

func (s *server) reader(ctx context.Context) vfs.Reader {
	name := remote.URL{Scheme: "test", Host: "host", Path: "/file"}
	return remote.NewReader(ctx, name, vfs.Info{Size: int64(len(s.data))}, func(offset, length int64) (io.ReadCloser, error) {
		s.requests, s.open, s.asked = s.requests+1, s.open+1, s.asked+length
		var body io.Reader = bytes.NewReader(s.data[offset : offset+length])
		if s.spoil != nil {
			body = s.spoil(body)
		}
		return struct {
			io.Reader
			io.Closer
		}{body, s}, nil
	})
}

func TestReaderKeepsTheContractsOfIO(t *testing.T) {
	for _, spoil := range []func(io.Reader) io.Reader{nil, iotest.OneByteReader, iotest.DataErrReader} {
		s := &server{data: vfstest.Noise(1, 3000), spoil: spoil}
		r := s.reader(t.Context())
		require.NoError(t, iotest.TestReader(r, s.data))
		require.NoError(t, r.Close())
		assert.Zero(t, s.open)
		_, err := r.ReadAt(make([]byte, 1), 0)
		assert.ErrorIs(t, err, fs.ErrClosed)
	}
}

func TestSmallReadsShareRequests(t *testing.T) {
	const size, piece = 20 << 20, 64 << 10
	data := vfstest.Noise(2, size)
	for name, c := range map[string]struct{ runs, stride, requests int }{
		"a scan":                {1, piece, 3}, // of 1, 4 and 16 MiB
		"a scan with gaps":      {1, 2 * piece, 3},
		"four columns in turns": {4, piece, 4 * 2},
	} {
		s := &server{data: data}
		r, got := s.reader(t.Context()), make([]byte, piece)
		for offset := 0; offset < size/c.runs; offset += c.stride {
			for run := range c.runs {
				at := run*size/c.runs + offset
				_, err := r.ReadAt(got, int64(at))
				require.NoError(t, err)
				require.True(t, bytes.Equal(data[at:at+piece], got))
			}
		}
		assert.Equal(t, c.requests, s.requests, name)
		assert.LessOrEqual(t, s.asked, int64(size), name)
	}
}

func TestScatteredReadsHoldFewStreams(t *testing.T) {
	s := &server{data: make([]byte, 1000)}
	r := s.reader(t.Context())
	for offset := int64(998); offset >= 0; offset -= 2 {
		_, err := r.ReadAt(make([]byte, 1), offset)
		require.NoError(t, err)
	}
	assert.Equal(t, 32, s.open)
}

func TestABrokenStreamIsResumed(t *testing.T) {
	for _, end := range []error{io.EOF, io.ErrUnexpectedEOF, errors.New("reset")} {
		s := &server{data: vfstest.Noise(3, 10_000), spoil: func(r io.Reader) io.Reader {
			return io.MultiReader(io.LimitReader(r, 999), iotest.ErrReader(end))
		}}
		got, err := io.ReadAll(s.reader(t.Context()))
		require.NoError(t, err)
		assert.Equal(t, s.data, got)
	}
}

func TestAStreamThatGivesNothingIsNotTheEndOfTheFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{data: []byte("abc"), spoil: func(r io.Reader) io.Reader { return io.LimitReader(r, 0) }}
		_, err := io.ReadAll(s.reader(t.Context()))
		require.ErrorContains(t, err, "test://host/file")
		assert.NotErrorIs(t, err, io.EOF)
	})
}

func TestPoolKeepsConnectionsButNotFailures(t *testing.T) {
	var pool remote.Pool[*int]
	down := errors.New("down")
	_, err := pool.Get(t.Context(), "a", func() (*int, error) { return nil, down })
	require.ErrorIs(t, err, down)
	for _, offer := range []int{1, 2} {
		got, err := pool.Get(t.Context(), "a", func() (*int, error) { return &offer, nil })
		require.NoError(t, err)
		assert.Equal(t, 1, *got)
	}
}
