package commit_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thence/thence/internal/files/vfs"
)

// A memory is a store in memory. With folders it is like HDFS: it renames, and
// a file is there from its creation. Without, it is like S3.
type memory struct {
	folders bool
	mutex   sync.Mutex
	nodes   map[string]*node
	// sizeFactor makes files seem larger than they are.
	sizeFactor int64
}

type node struct {
	id      int64
	folder  bool
	content []byte
	modTime time.Time
}

var serial atomic.Int64

// register gives the store a scheme of its own, and returns its root.
func register(store vfs.FS) string {
	scheme := fmt.Sprint("memory", serial.Add(1))
	vfs.Register(scheme, store)
	return scheme + "://host/"
}

func newMemory(folders bool) *memory {
	return &memory{folders: folders, nodes: map[string]*node{}, sizeFactor: 1}
}

func newNode(folder bool, content []byte) *node {
	return &node{serial.Add(1), folder, content, time.Now().Truncate(time.Second)}
}

func (m *memory) stat(name string) (vfs.Info, error) {
	if n, ok := m.nodes[name]; ok {
		info := vfs.Info{Name: vfs.Base(name), Size: int64(len(n.content)) * m.sizeFactor, ModTime: n.modTime, ID: fmt.Sprint(n.id)}
		if n.folder {
			info.Type = fs.ModeDir
		}
		return info, nil
	}
	found := vfs.Base(name) == ""
	for other := range m.nodes {
		found = found || strings.HasPrefix(other, name+"/")
	}
	if !found {
		return vfs.Info{}, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
	}
	return vfs.Info{Name: vfs.Base(name), Type: fs.ModeDir}, nil
}

func (m *memory) Stat(_ context.Context, name string) (vfs.Info, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.stat(name)
}

func (m *memory) List(_ context.Context, dir string) (entries []vfs.Info, err error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	seen := map[string]bool{}
	for name := range m.nodes {
		rest, ok := strings.CutPrefix(name, strings.TrimSuffix(dir, "/")+"/")
		if child, _, _ := strings.Cut(rest, "/"); ok && !seen[child] {
			seen[child] = true
			info, _ := m.stat(vfs.Join(dir, child))
			entries = append(entries, info)
		}
	}
	_, err = m.stat(dir)
	return entries, err
}

func (m *memory) Resolve(_ context.Context, name string) (string, error) { return name, nil }

type memoryReader struct {
	*bytes.Reader
	info vfs.Info
}

func (memoryReader) Close() error { return nil }

func (r memoryReader) Stat() (vfs.Info, error) { return r.info, nil }

func (m *memory) Open(_ context.Context, name string) (vfs.Reader, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	info, err := m.stat(name)
	if err != nil {
		return nil, err
	}
	return memoryReader{bytes.NewReader(m.nodes[name].content), info}, nil
}

// add needs the mutex.
func (m *memory) add(name string, n *node) error {
	if _, ok := m.nodes[name]; ok {
		return fs.ErrExist
	}
	if _, err := m.stat(vfs.Dir(name)); m.folders && err != nil {
		return err
	}
	m.nodes[name] = n
	return nil
}

type memoryWriter struct {
	bytes.Buffer
	finish func([]byte) error
}

func (w *memoryWriter) Close() error { return w.finish(w.Bytes()) }

func (m *memory) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	file := newNode(false, nil)
	if m.folders {
		if err := m.add(name, file); err != nil {
			return nil, err
		}
	}
	return &memoryWriter{finish: func(content []byte) error {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		file.content = content
		if m.folders || ctx.Err() != nil {
			return ctx.Err()
		}
		return m.add(name, newNode(false, content))
	}}, nil
}

func (m *memory) MkdirAll(ctx context.Context, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for ; m.folders && vfs.Base(dir) != "" && m.nodes[dir] == nil; dir = vfs.Dir(dir) {
		m.nodes[dir] = newNode(true, nil)
	}
	return nil
}

func (m *memory) Rename(ctx context.Context, from, to string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if !m.folders {
		return errors.ErrUnsupported
	}
	if _, err := m.stat(from); err != nil {
		return err
	}
	if err := m.add(to, m.nodes[from]); err != nil {
		return err
	}
	for name, n := range maps.Clone(m.nodes) {
		if vfs.Within(name, from) {
			delete(m.nodes, name)
			m.nodes[to+name[len(from):]] = n
		}
	}
	return nil
}

func (*memory) Copy(context.Context, string, string, bool) error { return errors.ErrUnsupported }

func (m *memory) RemoveAll(ctx context.Context, tree string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	maps.DeleteFunc(m.nodes, func(name string, _ *node) bool { return vfs.Within(name, tree) })
	return nil
}

func (m *memory) RemoveEmpty(_ context.Context, dir string) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for name := range m.nodes {
		if strings.HasPrefix(name, dir+"/") {
			return fs.ErrExist
		}
	}
	delete(m.nodes, dir)
	return nil
}

// A copier is a memory with S3's copy.
type copier struct{ *memory }

func (c copier) Copy(ctx context.Context, from, to string, replace bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	info, err := c.stat(from)
	if err != nil {
		return err
	}
	if info.Size > 5<<30 {
		return errors.New("the source is larger than the most that can be copied")
	}
	if replace {
		delete(c.nodes, to)
	}
	return c.add(to, newNode(false, c.nodes[from].content))
}
