package blob

import (
	"crypto/rand"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/files/s3test"
)

// site is a fresh store and folder, with a place to watch or spoil the requests on their way to an S3 server.
type site struct {
	*store
	dir       string
	server    http.Handler
	intercept atomic.Pointer[http.HandlerFunc]
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if intercept := s.intercept.Load(); intercept != nil {
		(*intercept)(w, r)
	} else {
		s.server.ServeHTTP(w, r)
	}
}

func (s *site) through(handler http.HandlerFunc) { s.intercept.Store(&handler) }

func newSite(t *testing.T, server http.Handler, bucket, key, secret string) *site {
	s := &site{store: newStore(), dir: bucket + "/" + rand.Text(), server: server}
	s3test.Use(t, s, key, secret)
	return s
}

func mockSite(t *testing.T) *site {
	return newSite(t, s3test.New(), "s3://mock", "hush-key", "hush-secret")
}

// realSite is on the server that .ci/servers starts.
func realSite(t *testing.T) *site {
	bucket := os.Getenv("THENCE_S3")
	if bucket == "" {
		t.Skip("THENCE_S3 is not set")
	}
	endpoint, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	require.NoError(t, err)
	require.Equal(t, "127.0.0.1", endpoint.Hostname(), "AWS_ENDPOINT_URL must name a test server")
	proxy := httputil.NewSingleHostReverseProxy(endpoint)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	return newSite(t, proxy, bucket, os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"))
}

// onS3Servers runs test on the mock and, if there is one, on the real server.
func onS3Servers(t *testing.T, test func(*testing.T, *site)) {
	t.Run("mock", func(t *testing.T) { test(t, mockSite(t)) })
	t.Run("real", func(t *testing.T) { test(t, realSite(t)) })
}
