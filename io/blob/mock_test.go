package blob

import (
	"bytes"
	"crypto/md5"
	"crypto/rand"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// mockS3 is as much of S3 as the store uses, for one bucket called "mock".
type mockS3 struct {
	mu      sync.Mutex
	objects map[string]mockObject
	uploads map[string]*mockUpload
}

type mockObject struct {
	data         []byte
	etag, writer string
}

type mockUpload struct {
	writer string
	parts  map[int][]byte
}

var mockTime = time.Date(2020, 1, 2, 3, 4, 5, 678e6, time.UTC)

const writerHeader = "X-Amz-Meta-Thence-Writer"

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

func (m *mockS3) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
	body, err := io.ReadAll(r.Body)
	switch {
	case err != nil:
		refuse(w, http.StatusBadRequest, "IncompleteBody", "")
	case bucket != "mock":
		refuse(w, http.StatusNotFound, "NoSuchBucket", "")
	case key != "" && (r.Method == http.MethodGet || r.Method == http.MethodHead):
		m.get(w, r, key)
	case r.Method != http.MethodHead:
		m.mu.Lock()
		defer m.mu.Unlock()
		m.change(w, r, key, body)
	}
}

func (m *mockS3) get(w http.ResponseWriter, r *http.Request, key string) {
	m.mu.Lock()
	object, ok := m.objects[key]
	m.mu.Unlock()
	if !ok {
		refuse(w, http.StatusNotFound, "NoSuchKey", "")
		return
	}
	w.Header().Set("ETag", object.etag)
	w.Header().Set(writerHeader, object.writer)
	http.ServeContent(w, r, "", mockTime, bytes.NewReader(object.data))
}

func (m *mockS3) change(w http.ResponseWriter, r *http.Request, key string, body []byte) {
	query := r.URL.Query()
	id := query.Get("uploadId")
	upload := m.uploads[id]
	put := func(data []byte, writer string) {
		if _, taken := m.objects[key]; taken && r.Header.Get("If-None-Match") == "*" {
			refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", "")
			return
		}
		m.objects[key] = mockObject{data, fmt.Sprintf(`"%x"`, md5.Sum(data)), writer}
		delete(m.uploads, id)
		_, _ = io.WriteString(w, "<Result/>")
	}
	switch source, _ := url.PathUnescape(r.Header.Get("X-Amz-Copy-Source")); {
	case r.Method == http.MethodGet && query.Has("uploads"):
		_, _ = fmt.Fprintf(w, "<Result>%s</Result>", strings.Repeat("<Upload/>", len(m.uploads)))
	case r.Method == http.MethodGet:
		m.list(w, query)
	case query.Has("uploads"):
		id = rand.Text()
		m.uploads[id] = &mockUpload{r.Header.Get(writerHeader), map[int][]byte{}}
		_, _ = fmt.Fprintf(w, "<Result><UploadId>%s</UploadId></Result>", id)
	case id != "" && upload == nil:
		refuse(w, http.StatusNotFound, "NoSuchUpload", "")
	case id != "" && r.Method == http.MethodDelete:
		delete(m.uploads, id)
	case id != "" && r.Method == http.MethodPut:
		number, _ := strconv.Atoi(query.Get("partNumber"))
		upload.parts[number] = body
	case id != "":
		var chosen struct{ Part []struct{ PartNumber int } }
		_ = xml.Unmarshal(body, &chosen)
		var whole []byte
		for _, part := range chosen.Part {
			whole = append(whole, upload.parts[part.PartNumber]...)
		}
		put(whole, upload.writer)
	case r.Method == http.MethodDelete:
		delete(m.objects, key)
	case source != "":
		put(m.objects[strings.TrimPrefix(source, "mock/")].data, "")
	default:
		put(body, r.Header.Get(writerHeader))
	}
}

func (m *mockS3) list(w io.Writer, query url.Values) {
	type content struct {
		Key, ETag    string
		Size         int
		LastModified time.Time
	}
	type shared struct{ Prefix string }
	var page struct {
		XMLName               xml.Name `xml:"ListBucketResult"`
		Contents              []content
		CommonPrefixes        []shared
		NextContinuationToken string `xml:",omitempty"`
	}
	room, _ := strconv.Atoi(query.Get("max-keys"))
	last := query.Get("continuation-token")
	for _, key := range slices.Sorted(maps.Keys(m.objects)) {
		rest, inside := strings.CutPrefix(key, query.Get("prefix"))
		first, _, nested := strings.Cut(rest, "/")
		nested = nested && query.Has("delimiter")
		if nested {
			key = query.Get("prefix") + first + "/"
		}
		if !inside || key <= last {
			continue
		}
		room--
		if room < 0 {
			page.NextContinuationToken = last
			break
		}
		last = key
		if nested {
			page.CommonPrefixes = append(page.CommonPrefixes, shared{key})
		} else {
			page.Contents = append(page.Contents, content{key, m.objects[key].etag, len(m.objects[key].data), mockTime})
		}
	}
	_ = xml.NewEncoder(w).Encode(page)
}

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

// newSite points every AWS setting at server, so that the SDK looks nowhere else.
func newSite(t *testing.T, server http.Handler, bucket, key, secret string) *site {
	s := &site{store: newStore(), dir: bucket + "/" + rand.Text(), server: server}
	front := httptest.NewServer(s)
	t.Cleanup(front.Close)
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": front.URL, "AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	return s
}

func mockSite(t *testing.T) *site {
	mock := &mockS3{objects: map[string]mockObject{}, uploads: map[string]*mockUpload{}}
	return newSite(t, mock, "s3://mock", "hush-key", "hush-secret")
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
