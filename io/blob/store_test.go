package blob

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "gocloud.dev/blob/memblob"
	"golang.org/x/sync/errgroup"

	"github.com/thence/thence/internal/files/remote"
	"github.com/thence/thence/internal/files/s3test"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/vfstest"
	"github.com/thence/thence/internal/mem/budget"
)

func TestS3Conforms(t *testing.T) {
	onS3Servers(t, func(t *testing.T, s *site) { require.NoError(t, vfstest.Check(t.Context(), s.store, s.dir)) })
}

func TestImportingADriverAddsItsScheme(t *testing.T) {
	store, err := vfs.For(t.Context(), "mem://bucket/dir")
	require.NoError(t, err)
	require.NoError(t, vfstest.Check(t.Context(), store, "mem://bucket/dir"))

	_, err = vfs.For(t.Context(), "s3://bucket/dir")
	require.NoError(t, err)
	_, err = vfs.For(t.Context(), "gs://bucket/dir")
	assert.ErrorContains(t, err, "gocloud.dev/blob/gcsblob")
}

// direct returns the SDK's client, and the bucket and key of name.
func (s *site) direct(t *testing.T, name string) (client *s3.Client, bucket, key *string) {
	b, url, err := s.Locate(t.Context(), "test", name)
	require.NoError(t, err)
	return b.s3.client, &b.s3.name, new(keyOf(url.Path))
}

// put writes an object as another tool would. The key, which follows the site's folder, is taken as it is.
func (s *site) put(t *testing.T, key, text string) error {
	client, bucket, dir := s.direct(t, s.dir)
	_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: new(*dir + key), Body: strings.NewReader(text)})
	return err
}

func (s *site) assertNoParts(t *testing.T) {
	client, bucket, dir := s.direct(t, s.dir)
	left, err := client.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: bucket, Prefix: dir})
	require.NoError(t, err)
	assert.Empty(t, left.Uploads)
}

func TestListingsArePaged(t *testing.T) {
	s := mockSite(t)
	var want []string
	var writers errgroup.Group
	writers.SetLimit(8)
	for i := range pageSize + 50 {
		name := fmt.Sprintf("%04d", i)
		want = append(want, name)
		if i%10 == 9 {
			want[i], name = name+"/", name+"/inner"
		}
		writers.Go(func() error { return s.put(t, "/"+name, "x") })
	}
	require.NoError(t, writers.Wait())
	names, err := vfstest.Names(t.Context(), s, s.dir)
	require.NoError(t, err)
	assert.Equal(t, want, names)

	require.NoError(t, s.RemoveAll(t.Context(), s.dir))
	_, err = s.Stat(t.Context(), s.dir)
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestKeysThatOtherToolsWrote(t *testing.T) {
	s := mockSite(t)
	for key, text := range map[string]string{
		"/": "", "/empty/": "", "/marked": "", "/marked/a": "x", "/tab\there": "tab", "/__0x41__": "hex", "/odd//a": "x",
	} {
		require.NoError(t, s.put(t, key, text))
	}
	names, err := vfstest.Names(t.Context(), s, s.dir)
	require.NoError(t, err)
	assert.Equal(t, []string{"__0x41__", "empty/", "marked/", "odd/", "tab\there"}, names)
	for name, want := range map[string]string{"/tab\there": "tab", "/__0x41__": "hex"} {
		got, err := vfstest.Read(t.Context(), s, s.dir+name)
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
	for _, name := range []string{"/empty", "/marked"} {
		info, err := s.Stat(t.Context(), s.dir+name)
		require.NoError(t, err)
		assert.True(t, info.Type.IsDir(), name)
	}
	_, err = s.List(t.Context(), s.dir+"/odd")
	require.ErrorContains(t, err, "two slashes")
	assert.ErrorContains(t, s.RemoveAll(t.Context(), "s3://mock/"), "whole bucket")
}

func TestALargeObjectTakesFewRequests(t *testing.T) {
	onS3Servers(t, func(t *testing.T, s *site) {
		var puts, gets atomic.Int32
		s.through(func(w http.ResponseWriter, r *http.Request) {
			if counter := map[string]*atomic.Int32{http.MethodPut: &puts, http.MethodGet: &gets}[r.Method]; counter != nil {
				counter.Add(1)
			}
			s.server.ServeHTTP(w, r)
		})
		data := vfstest.Noise(1, 20<<20)
		require.NoError(t, vfstest.Write(t.Context(), s, s.dir, data))
		file, err := s.Open(t.Context(), s.dir)
		require.NoError(t, err)
		piece := make([]byte, 64<<10)
		for offset := 0; offset < len(data); offset += len(piece) {
			_, err := file.ReadAt(piece, int64(offset))
			require.NoError(t, err)
			require.True(t, bytes.HasPrefix(data[offset:], piece))
		}
		require.NoError(t, file.Close())
		assert.EqualValues(t, 4, puts.Load(), "parts of 5 MiB")
		assert.EqualValues(t, 3, gets.Load(), "ranges of 1, 4 and 15 MiB")
	})
}

func TestAReplacedObjectFailsItsReader(t *testing.T) {
	onS3Servers(t, func(t *testing.T, s *site) {
		require.NoError(t, s.put(t, "/file", "old"))
		file, err := s.Open(t.Context(), s.dir+"/file")
		require.NoError(t, err)
		require.NoError(t, s.put(t, "/file", "new"))
		_, err = io.ReadAll(file)
		assert.ErrorIs(t, err, remote.ErrChanged)
	})
}

func TestADownloadThatIsCutShortIsResumed(t *testing.T) {
	s, data := mockSite(t), vfstest.Noise(2, 100_000)
	require.NoError(t, vfstest.Write(t.Context(), s, s.dir, data))
	s.through(func(w http.ResponseWriter, r *http.Request) {
		whole := httptest.NewRecorder()
		s.server.ServeHTTP(whole, r)
		for name, values := range whole.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Next(30_000))
	})
	got, err := vfstest.Read(t.Context(), s, s.dir)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(data, got))
}

// startParts leaves an upload with two parts under way.
func startParts(ctx context.Context, t *testing.T, s *site) io.WriteCloser {
	file, err := s.Create(ctx, s.dir+"/file")
	require.NoError(t, err)
	_, err = file.Write(make([]byte, 2*firstPart+1))
	require.NoError(t, err)
	return file
}

func TestACancelledUploadLeavesNothing(t *testing.T) {
	onS3Servers(t, func(t *testing.T, s *site) {
		ctx, cancel := context.WithCancel(t.Context())
		file := startParts(ctx, t, s)
		cancel()
		require.ErrorIs(t, file.Close(), context.Canceled)
		_, err := s.Stat(t.Context(), s.dir+"/file")
		require.ErrorIs(t, err, fs.ErrNotExist)
		s.assertNoParts(t)
	})
}

func TestAnUploadInPartsDoesNotReplace(t *testing.T) {
	onS3Servers(t, func(t *testing.T, s *site) {
		file := startParts(t.Context(), t, s)
		require.NoError(t, s.put(t, "/file", "sooner"))
		require.ErrorIs(t, file.Close(), fs.ErrExist)
		got, err := vfstest.Read(t.Context(), s, s.dir+"/file")
		require.NoError(t, err)
		assert.Equal(t, "sooner", string(got))
		s.assertNoParts(t)
	})
}

func TestAFailedPartFailsTheUpload(t *testing.T) {
	s := mockSite(t)
	s.through(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("partNumber") != "2" {
			s.server.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		s3test.Refuse(w, http.StatusBadRequest, "QuotaExceeded", "")
	})
	require.ErrorContains(t, vfstest.Write(t.Context(), s, s.dir, make([]byte, 3*firstPart)), "QuotaExceeded")
	_, err := s.Stat(t.Context(), s.dir)
	require.ErrorIs(t, err, fs.ErrNotExist)
	s.assertNoParts(t)
}

func TestARepeatedRequestDoesNotLoseToItself(t *testing.T) {
	onS3Servers(t, func(t *testing.T, s *site) {
		s.through(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("If-None-Match") != "" {
				body, _ := io.ReadAll(r.Body)
				lost := r.Clone(r.Context())
				lost.Body, r.Body = io.NopCloser(bytes.NewReader(body)), io.NopCloser(bytes.NewReader(body))
				s.server.ServeHTTP(httptest.NewRecorder(), lost)
			}
			s.server.ServeHTTP(w, r)
		})
		assert.NoError(t, vfstest.Write(t.Context(), s, s.dir+"/small", nil))
		assert.NoError(t, vfstest.Write(t.Context(), s, s.dir+"/large", make([]byte, firstPart+1)))
		assert.NoError(t, s.Copy(t.Context(), s.dir+"/small", s.dir+"/copy", false))
	})
}

func TestAnUploadReusesAFewBuffers(t *testing.T) {
	s := mockSite(t)
	s.through(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			_, _ = io.Copy(io.Discard, r.Body)
		} else {
			s.server.ServeHTTP(w, r)
		}
	})
	data := make([]byte, 16*firstPart)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	require.NoError(t, vfstest.Write(t.Context(), s, s.dir, data))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(6*firstPart))
}

func TestUploadsTakeOnlyWhatTheBudgetGrants(t *testing.T) {
	data, s := vfstest.Noise(3, 2*firstPart+100), mockSite(t)
	for _, c := range []struct {
		dir    string
		memory int64
		spills bool
	}{{s.dir, 1 << 20, true}, {s.dir, budget.OnHeap[int64](firstPart), false}, {"mem://bucket/budget", 1 << 20, true}, {"mem://bucket/budget", 64 << 20, false}} {
		var spilled atomic.Bool
		account, temp, name := new(budget.Budget).Open(c.memory), t.TempDir(), fmt.Sprint(c.dir, "/", c.memory)
		ctx := vfs.WithHook(vfs.WithTempDir(account.Context(t.Context(), nil), temp), func(op *vfs.Op) error {
			spilled.Store(spilled.Load() || op.Temp && vfs.Dir(op.Name) == temp)
			return nil
		})
		file, err := s.Create(ctx, name)
		require.NoError(t, err)
		for piece := range slices.Chunk(data, 50_000) {
			_, err := file.Write(piece)
			require.NoError(t, err)
			require.True(t, new(account.Hold(0)).Try(0), "%s has overdrawn the budget", name)
		}
		require.NoError(t, file.Close())
		assert.True(t, new(account.Hold(0)).Try(c.memory), "%s has not given all back", name)
		assert.Equal(t, c.spills, spilled.Load(), name)
		got, err := vfstest.Read(t.Context(), s, name)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(data, got), name)
	}
}

func TestPartsStayWithinTheLimitsOfS3(t *testing.T) {
	var total int64
	for sent := range maxParts {
		total += partSize(sent)
	}
	assert.GreaterOrEqual(t, partSize(0), int64(5<<20))
	assert.LessOrEqual(t, partSize(maxParts-1), int64(5<<30))
	assert.Greater(t, total, int64(5e12))
}

// SeaweedFS goes on listing a folder for a while after its last object has gone.
func TestEveryListedFolderCanBeListed(t *testing.T) {
	onS3Servers(t, func(t *testing.T, s *site) {
		for _, key := range []string{"/day.txt", "/day/file", "/days/file"} {
			require.NoError(t, s.put(t, key, "x"))
		}
		require.NoError(t, s.RemoveAll(t.Context(), s.dir+"/day/file"))
		infos, err := s.List(t.Context(), s.dir)
		require.NoError(t, err)
		for _, info := range infos {
			if info.Type.IsDir() {
				_, err := s.List(t.Context(), s.dir+"/"+info.Name)
				assert.NoError(t, err)
			}
		}
	})
}
