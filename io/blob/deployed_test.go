package blob

import (
	"cmp"
	"context"
	"crypto/rand"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"
	"google.golang.org/api/googleapi"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/find"
	"github.com/thence/thence/internal/files/s3test"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/vfstest"
	thenceio "github.com/thence/thence/io"
)

// serveJobs has jobs use the site's settings.
func serveJobs(t *testing.T) {
	registered = newStore()
	t.Cleanup(func() { registered = newStore() })
}

func save(ctx context.Context, path, word string, options ...thenceio.Option) error {
	_, err := chain.Of(chain.Pair[int, string]{Key: 1, Value: word}).
		Then(thenceio.TextOutput[int, string](path, options...)).Execute(ctx, chain.Overwrite())
	return err
}

func load(t *testing.T, path string) (string, error) {
	lines, err := thenceio.TextInput(path).Collect(t.Context())
	return strings.Join(lo.Map(lines, func(line chain.Pair[int64, string], _ int) string { return line.Value }), " "), err
}

// confine applies IAM's rules for a user who may list, read and write "narrow/*" alone.
// Such a user is denied, and not told of, a key that is absent.
func (s *site) confine() {
	s.through(func(w http.ResponseWriter, r *http.Request) {
		key := cmp.Or(r.URL.Query().Get("prefix"), strings.TrimPrefix(r.URL.Path, "/mock/"))
		source, _ := url.PathUnescape(cmp.Or(r.Header.Get("X-Amz-Copy-Source"), "mock/narrow/"))
		look := httptest.NewRecorder()
		if r.Method == http.MethodHead {
			s.server.ServeHTTP(look, r)
		}
		if !strings.HasPrefix(key, "narrow/") || !strings.HasPrefix(source, "mock/narrow/") || look.Code == http.StatusNotFound {
			s3test.Refuse(w, http.StatusForbidden, "AccessDenied", "")
			return
		}
		s.server.ServeHTTP(w, r)
	})
}

func TestRightsOnTheOutputAloneAreEnough(t *testing.T) {
	onS3Servers(t, func(t *testing.T, s *site) {
		ctx, out := t.Context(), vfs.Root(s.dir)+"narrow"
		require.NoError(t, s.RemoveAll(ctx, out))
		require.NoError(t, s.put(t, "/theirs", "x"))
		t.Setenv("AWS_ACCESS_KEY_ID", os.Getenv("AWS_ACCESS_KEY_ID")+"-narrow")
		if strings.HasSuffix(t.Name(), "mock") {
			s.confine()
		}
		serveJobs(t)
		_, err := load(t, s.dir+"/theirs")
		require.ErrorIs(t, err, fs.ErrPermission)
		require.ErrorIs(t, save(ctx, s.dir+"/out", "x"), fs.ErrPermission)
		_, err = load(t, out)
		require.ErrorIs(t, err, fs.ErrNotExist)

		for _, word := range []string{"first", "second"} {
			require.NoError(t, save(ctx, out, word))
			for _, path := range []string{out, out + "/part-*"} {
				assert.Equal(t, "1\t"+word, lo.Must(load(t, path)), path)
			}
		}
		require.NoError(t, save(ctx, out, "third", thenceio.Append()))
		assert.Equal(t, "1\tsecond 1\tthird", lo.Must(load(t, out)))
		require.NoError(t, save(ctx, out+"/one.txt", "one", thenceio.SingleFile()))
		assert.Equal(t, "1\tone", lo.Must(load(t, out+"/one.txt")))
	})
}

func TestAReaderWithRightsOnTheOutputAloneSeesThatItIsUnfinished(t *testing.T) {
	s, seen := mockSite(t), map[string]error{}
	s.confine()
	serveJobs(t)
	require.NoError(t, save(vfs.WithHook(t.Context(), func(op *vfs.Op) error {
		if op.Kind == "create" && (strings.Contains(op.Name, "/attempts/") || strings.HasSuffix(op.Name, "/_SUCCESS")) {
			for _, path := range []string{"out", "o*", "{out,none}"} {
				_, err := find.Files(t.Context(), []string{"s3://mock/narrow/" + path}, false)
				seen[lo.Ternary(strings.HasSuffix(op.Name, "/_SUCCESS"), "publishing ", "staging ")+path] = err
			}
		}
		return nil
	}), "s3://mock/narrow/out", "x"))
	for _, path := range []string{"out", "o*", "{out,none}"} {
		require.ErrorIs(t, seen["staging "+path], fs.ErrNotExist, path)
		require.ErrorContains(t, seen["publishing "+path], "unfinished", path)
	}
}

func TestADeniedFileIsNotAbsent(t *testing.T) {
	s := mockSite(t)
	require.NoError(t, s.put(t, "/file", "x"))
	s.through(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			w.WriteHeader(http.StatusForbidden)
		} else {
			s.server.ServeHTTP(w, r)
		}
	})
	_, err := s.Stat(t.Context(), s.dir+"/file")
	require.ErrorIs(t, err, fs.ErrPermission)
	_, err = s.Stat(t.Context(), s.dir+"/fil")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestPublishingLeavesAFileThatCameJustBeforeItsCopy(t *testing.T) {
	onS3Servers(t, func(t *testing.T, s *site) {
		serveJobs(t)
		s.through(func(w http.ResponseWriter, r *http.Request) {
			if _, key, _ := strings.Cut(r.URL.Path, vfs.Base(s.dir)); r.Header.Get("X-Amz-Copy-Source") != "" {
				assert.NoError(t, s.put(t, key, "theirs"))
			}
			s.server.ServeHTTP(w, r)
		})
		require.ErrorIs(t, save(t.Context(), s.dir+"/file", "ours", thenceio.SingleFile()), fs.ErrExist)
		require.ErrorIs(t, save(t.Context(), s.dir+"/folder", "ours"), fs.ErrExist)
		assert.Equal(t, "theirs theirs", lo.Must(load(t, s.dir)))
	})
}

func TestAConflictIsRepeatedOnlyWhereS3AllowsThat(t *testing.T) {
	s := mockSite(t)
	var writes atomic.Int32
	s.through(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") != "" && writes.Add(1)%2 == 1 {
			s3test.Refuse(w, http.StatusConflict, "ConditionalRequestConflict", "")
		} else {
			s.server.ServeHTTP(w, r)
		}
	})
	client, _, _ := s.direct(t, s.dir)
	b, _, _ := s.Locate(t.Context(), "test", s.dir)
	b.s3.client = s3.New(client.Options(), func(o *s3.Options) { o.Retryer = retry.AddWithMaxBackoffDelay(o.Retryer, time.Millisecond) })
	require.NoError(t, vfstest.Write(t.Context(), s, s.dir+"/small", nil))
	require.NoError(t, s.Copy(t.Context(), s.dir+"/small", s.dir+"/copy", false))
	require.ErrorContains(t, startParts(t.Context(), t, s).Close(), "run the job again")
	assert.EqualValues(t, 5, writes.Load())
	s.assertNoParts(t)
}

func TestAVersionedBucketKeepsOutputsButNothingStaged(t *testing.T) {
	s, ctx, name := realSite(t), t.Context(), strings.ToLower(rand.Text())
	client, _, _ := s.direct(t, s.dir)
	lo.Must(client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name}))
	lo.Must(client.PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{
		Bucket: &name, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	}))
	serveJobs(t)
	for _, word := range []string{"first", "second"} {
		require.NoError(t, save(ctx, "s3://"+name+"/out", word))
	}
	assert.Equal(t, "1\tsecond", lo.Must(load(t, "s3://"+name+"/out")))
	history := lo.Must(client.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{Bucket: &name}))
	assert.Equal(t, map[string]int{"out/_SUCCESS": 2, "out/part-m-00000": 2},
		lo.CountValuesBy(history.Versions, func(version types.ObjectVersion) string { return *version.Key }))
	for _, marker := range history.DeleteMarkers {
		assert.NotContains(t, *marker.Key, ".thence")
	}

	s.through(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("versionId") {
			s3test.Refuse(w, http.StatusForbidden, "AccessDenied", "")
		} else {
			s.server.ServeHTTP(w, r)
		}
	})
	require.NoError(t, save(ctx, "s3://"+name+"/out", "third"), "the right to delete versions is not needed")
	assert.Len(t, lo.Must(client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &name})).Contents, 2)
}

func TestS3AIsS3(t *testing.T) {
	s := mockSite(t)
	serveJobs(t)
	hadoops := strings.Replace(s.dir, "s3:", "s3a:", 1)
	require.NoError(t, save(t.Context(), hadoops, "word"))
	for _, path := range []string{s.dir, hadoops, hadoops + "/part-*"} {
		assert.Equal(t, "1\tword", lo.Must(load(t, path)), path)
	}
	for in, out := range map[string]string{s.dir: hadoops, hadoops: s.dir} {
		_, err := thenceio.TextInput(in).Then(thenceio.TextOutput[int64, string](out)).Execute(t.Context(), chain.Overwrite())
		assert.Regexp(t, "also reads|an output and an input", err)
	}
}

func TestAListedFolderThatVanishesFailsTheJob(t *testing.T) {
	s := mockSite(t)
	serveJobs(t)
	require.NoError(t, cmp.Or(s.put(t, "/a/file", "x"), s.put(t, "/b/file", "x")))
	s.through(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Query().Get("prefix"), "/b/") {
			assert.NoError(t, s.RemoveAll(t.Context(), s.dir+"/b/file"))
		}
		s.server.ServeHTTP(w, r)
	})
	_, err := load(t, s.dir)
	assert.ErrorContains(t, err, "/b: the folder was listed")
}

// A lossyDriver calls every failure NotFound, as gcsblob does a 403 and azureblob an unknown host.
type lossyDriver struct {
	driver.Bucket
	err error
}

func (d lossyDriver) Attributes(context.Context, string) (*driver.Attributes, error) {
	return nil, d.err
}
func (d lossyDriver) ListPaged(context.Context, *driver.ListOptions) (*driver.ListPage, error) {
	return nil, d.err
}
func (lossyDriver) ErrorCode(error) gcerrors.ErrorCode { return gcerrors.NotFound }
func (lossyDriver) Close() error                       { return nil }

func TestOnlyWhatIsAbsentIsCalledSo(t *testing.T) {
	for cause, want := range map[error]bool{
		&googleapi.Error{Code: http.StatusForbidden}:        false,
		&googleapi.Error{Code: http.StatusNotFound}:         true,
		&url.Error{Err: &net.DNSError{Err: "no such host"}}: false,
	} {
		b := &bucket{portable: blob.NewBucket(lossyDriver{err: cause})}
		_, statErr := b.Stat(t.Context(), "/name")
		_, listErr := b.List(t.Context(), "/name")
		for _, err := range []error{statErr, listErr} {
			require.Error(t, err)
			assert.Equal(t, want, b.absent(err), cause)
			assert.Equal(t, strings.Contains(cause.Error(), "403"), b.denied(err), cause)
		}
		require.NoError(t, b.portable.Close())
	}
}
