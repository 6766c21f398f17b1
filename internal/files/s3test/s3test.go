// Package s3test is a mock of S3, for tests.
package s3test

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
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// New returns as much of S3 as package blob uses, for one bucket called "mock".
func New() http.Handler {
	return &server{objects: map[string]mockObject{}, uploads: map[string]*mockUpload{}}
}

// Use points every AWS setting at a server, so that the SDK looks nowhere else.
func Use(t *testing.T, server http.Handler, key, secret string) {
	front := httptest.NewServer(server)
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
}

type server struct {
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

// Refuse answers with one of S3's errors.
func Refuse(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

func (m *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
	body, err := io.ReadAll(r.Body)
	switch {
	case err != nil:
		Refuse(w, http.StatusBadRequest, "IncompleteBody", "")
	case bucket != "mock":
		Refuse(w, http.StatusNotFound, "NoSuchBucket", "")
	case key != "" && (r.Method == http.MethodGet || r.Method == http.MethodHead):
		m.get(w, r, key)
	case r.Method != http.MethodHead:
		m.mu.Lock()
		defer m.mu.Unlock()
		m.change(w, r, key, body)
	}
}

func (m *server) get(w http.ResponseWriter, r *http.Request, key string) {
	m.mu.Lock()
	object, ok := m.objects[key]
	m.mu.Unlock()
	if !ok {
		Refuse(w, http.StatusNotFound, "NoSuchKey", "")
		return
	}
	w.Header().Set("ETag", object.etag)
	w.Header().Set(writerHeader, object.writer)
	http.ServeContent(w, r, "", mockTime, bytes.NewReader(object.data))
}

func (m *server) change(w http.ResponseWriter, r *http.Request, key string, body []byte) {
	query := r.URL.Query()
	id := query.Get("uploadId")
	upload := m.uploads[id]
	put := func(data []byte, writer string) {
		if _, taken := m.objects[key]; taken && r.Header.Get("If-None-Match") == "*" {
			Refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", "")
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
		Refuse(w, http.StatusNotFound, "NoSuchUpload", "")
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
		original := m.objects[strings.TrimPrefix(source, "mock/")]
		put(original.data, original.writer)
	default:
		put(body, r.Header.Get(writerHeader))
	}
}

func (m *server) list(w io.Writer, query url.Values) {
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
