package blob

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/files/find"
	"github.com/thence/thence/internal/files/s3test"
	"github.com/thence/thence/internal/files/vfstest"
)

// useProfile moves a site's settings from the environment to a configuration file.
func useProfile(t *testing.T, lines string) {
	file := filepath.Join(t.TempDir(), "config")
	endpoint := os.Getenv("AWS_ENDPOINT_URL")
	require.NoError(t, os.WriteFile(file, []byte("[profile test]\nendpoint_url = "+endpoint+"\n"+lines), 0o600))
	t.Setenv("AWS_CONFIG_FILE", file)
	t.Setenv("AWS_PROFILE", "test")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
}

func TestSettingsComeFromAProfile(t *testing.T) {
	s := mockSite(t)
	useProfile(t, "region = eu-north-1\naws_access_key_id = other\naws_secret_access_key = secret\n")
	s.through(func(w http.ResponseWriter, r *http.Request) {
		assert.Regexp(t, `Credential=other/\d+/eu-north-1/`, r.Header.Get("Authorization"))
		s.server.ServeHTTP(w, r)
	})
	require.NoError(t, vfstest.Write(t.Context(), s, s.dir, nil))
	client, _, _ := s.direct(t, s.dir)
	assert.True(t, client.Options().UsePathStyle)
}

func TestTheBucketsOwnRegionWins(t *testing.T) {
	s := mockSite(t)
	s.through(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "/ap-south-1/") {
			s.server.ServeHTTP(w, r)
			return
		}
		w.Header().Set("X-Amz-Bucket-Region", "ap-south-1")
		s3test.Refuse(w, http.StatusMovedPermanently, "PermanentRedirect", "")
	})
	assert.NoError(t, vfstest.Write(t.Context(), s, s.dir, []byte("x")))
}

func TestAMissingBucketIsNamed(t *testing.T) {
	onS3Servers(t, func(t *testing.T, s *site) {
		_, err := s.Stat(t.Context(), "s3://absent/key")
		require.ErrorIs(t, err, fs.ErrNotExist)
		assert.ErrorContains(t, err, `no bucket "absent"`)
		t.Cleanup(func() { registered = newStore() })
		for _, pattern := range []string{"s3://absent/a*", "s3://absent/in/{a,b}/*"} {
			_, err = find.Files(t.Context(), []string{pattern}, false)
			require.ErrorIs(t, err, fs.ErrNotExist)
			assert.ErrorContains(t, err, `no bucket "absent"`)
		}
	})
}

func TestAWrongSecretIsNoMissingFile(t *testing.T) {
	s := realSite(t)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
	_, err := s.Stat(t.Context(), s.dir)
	require.ErrorIs(t, err, fs.ErrPermission)
	assert.NotContains(t, err.Error(), "hush")
}

func TestErrorsHoldNoCredentials(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*testing.T, *site)
		want  string
	}{
		"in the URL":   {func(_ *testing.T, s *site) { s.dir = "s3://hush:hush/hush@mock/key" }, "store's own settings"},
		"in the query": {func(_ *testing.T, s *site) { s.dir += "?X-Amz-Signature=hush" }, "store's own settings"},
		"in the endpoint": {func(t *testing.T, _ *site) {
			t.Setenv("AWS_ENDPOINT_URL", strings.Replace(os.Getenv("AWS_ENDPOINT_URL"), "://", "://hush:hush@", 1))
		}, "S3 endpoint"},
		"echoed by the server": {func(t *testing.T, s *site) {
			t.Setenv("AWS_SESSION_TOKEN", "hush-token")
			s.through(func(w http.ResponseWriter, r *http.Request) {
				s3test.Refuse(w, http.StatusForbidden, "InvalidToken", r.Header.Get("Authorization")+r.Header.Get("X-Amz-Security-Token"))
			})
		}, "InvalidToken"},
		"printed by a credential process": {func(t *testing.T, _ *site) {
			if runtime.GOOS == "windows" {
				t.Skip("needs a POSIX shell")
			}
			useProfile(t, "credential_process = echo hush\n")
		}, "credential_process"},
	} {
		t.Run(name, func(t *testing.T) {
			s := mockSite(t)
			c.spoil(t, s)
			_, err := s.List(t.Context(), s.dir)
			require.ErrorContains(t, err, c.want)
			assert.NotContains(t, err.Error(), "hush")
		})
	}
}

func TestSignedURLsAreCutFromMessages(t *testing.T) {
	err := newFailure(`Get "https://me:hush@host/a/b?sig=hush&x=1": reset`, nil)
	assert.EqualError(t, err, `Get "https://host/a/b": reset`)
}

func TestABusyServerIsAskedAsOftenAsConfigured(t *testing.T) {
	s := mockSite(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	var requests atomic.Int32
	s.through(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		s3test.Refuse(w, http.StatusServiceUnavailable, "SlowDown", "")
	})
	_, err := s.Stat(t.Context(), s.dir)
	require.ErrorContains(t, err, "503")
	assert.EqualValues(t, 1, requests.Load())
}
