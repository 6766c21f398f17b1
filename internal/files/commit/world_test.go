package commit_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/thence/thence/internal/files/commit"
	"github.com/thence/thence/internal/files/vfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A kind is a sort of store.
type kind struct {
	name string
	root func(*testing.T) string
	// lacks is an operation that its file system does not support.
	lacks                   string
	locks, exchanges, blobs bool
}

var (
	local   = kind{name: "local", root: quickDir, locks: true, exchanges: true}
	renames = kind{name: "renaming store", root: func(*testing.T) string { return register(newMemory(true)) }}
	objects = kind{name: "object store", root: func(*testing.T) string { return register(copier{newMemory(false)}) }, blobs: true}
	streams = kind{name: "object store without copy", root: func(*testing.T) string { return register(newMemory(false)) }, blobs: true}

	kinds       = append([]kind{local, renames, objects}, lesserKinds...)
	lesserKinds = []kind{
		streams,
		{name: "local without exchange", root: quickDir, lacks: "exchange", locks: true},
		{name: "local without locks", root: quickDir, lacks: "lock"},
	}
)

// quickDir returns a folder in memory if the system has one, for the sweeps sync thousands of files.
func quickDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "thence-test-") //nolint:usetesting // t.TempDir cannot be told where
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	return dir
}

// A world is an empty folder in some store, and a destination in it.
type world struct {
	kind
	t    *testing.T
	root string
	commit.Destination
	// bystanders are files at the destination that no job replaces.
	bystanders tree
}

// A tree maps relative names to contents. An empty folder's name ends in a slash.
type tree map[string]string

func (k kind) world(t *testing.T, name string) *world {
	root := k.root(t)
	return &world{kind: k, t: t, root: root, Destination: commit.Destination{Path: vfs.Join(root, name), Levels: []commit.Level{byK{}}}}
}

type byK struct{}

func (byK) Meaning(name string) (string, bool) { return name, strings.HasPrefix(name, "k=") }
func (byK) Like(name, _ string) string         { return name }
func (byK) Conflict([]string) error            { return nil }

// randomTag is in the names of appended parts, and not in a tree.
var randomTag = regexp.MustCompile(`(seq\d{8})-[0-9a-f]{8}`)

// partOf is a name that only one job uses.
func partOf(job string) string { return fmt.Sprint("part-", crc32.ChecksumIEEE([]byte(job))) }

// context shows a hook, which may be nil, the operations that the store supports.
func (w *world) context(hook vfs.Hook) context.Context {
	return vfs.WithHook(w.t.Context(), func(op *vfs.Op) error {
		switch {
		case op.Kind == w.lacks:
			return errors.ErrUnsupported
		case op.Kind == "sync" && w.lacks == "lock":
			_ = os.Chtimes(op.Name, time.Now(), time.Now()) // Leases must age by the test's clock.
		}
		if hook == nil {
			return nil
		}
		return hook(op)
	})
}

func (w *world) store() vfs.FS {
	store, err := vfs.For(w.t.Context(), w.root)
	require.NoError(w.t, err)
	return store
}

func (w *world) put(files tree) {
	ctx := w.t.Context()
	for name, content := range files {
		require.NoError(w.t, w.store().MkdirAll(ctx, vfs.Dir(vfs.Join(w.root, name+"x"))))
		if !strings.HasSuffix(name, "/") {
			file, err := w.store().Create(ctx, vfs.Join(w.root, name))
			require.NoError(w.t, fill(file, err, content))
		}
	}
}

func fill(file io.WriteCloser, err error, content string) error {
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, content)
	return errors.Join(err, file.Close())
}

// all returns everything under the root.
func (w *world) all() tree {
	found, ctx, store := tree{}, w.t.Context(), w.store()
	var walk func(folder string)
	walk = func(folder string) {
		entries, err := store.List(ctx, vfs.Join(w.root, strings.TrimSuffix(folder, "/")))
		require.NoError(w.t, err)
		if len(entries) == 0 && folder != "" {
			found[folder] = ""
		}
		for _, entry := range entries {
			if entry.Type.IsDir() {
				walk(folder + entry.Name + "/")
				continue
			}
			file, err := store.Open(ctx, vfs.Join(w.root, folder+entry.Name))
			require.NoError(w.t, err)
			content, err := io.ReadAll(file)
			require.NoError(w.t, errors.Join(err, file.Close()))
			found[folder+randomTag.ReplaceAllString(entry.Name, "$1")] = string(content)
		}
	}
	walk("")
	return found
}

func (w *world) shares() bool { return w.Replaces == commit.Partitions || w.Replaces == commit.Append }

func (w *world) name() string {
	return strings.ReplaceAll(strings.TrimLeft(strings.TrimPrefix(w.Path, w.root), `/\`), `\`, "/")
}

// published returns what is at the destination.
func (w *world) published() tree {
	found := w.all()
	maps.DeleteFunc(found, func(name, _ string) bool {
		return !vfs.Within(name, w.name()) || strings.Contains(name, commit.HiddenInside)
	})
	return found
}

// output is what some jobs leave, one after another. Jobs share one part's name, but not another's.
func (w *world) output(jobs ...string) tree {
	job := lo.LastOrEmpty(jobs)
	if w.File {
		return tree{w.name(): job}
	}
	if w.Replaces == commit.Append {
		all := lo.Assign(w.bystanders, tree{w.name() + "/_SUCCESS": ""})
		for i, job := range jobs {
			prefix := fmt.Sprintf("%s/k=1/part-seq%08d-", w.name(), i+1)
			all[prefix+"0"], all[prefix+strings.TrimPrefix(partOf(job), "part-")] = job, job
		}
		return all
	}
	return lo.Assign(w.bystanders, tree{w.name() + "/_SUCCESS": "", w.name() + "/k=1/part-0": job, w.name() + "/k=1/" + partOf(job): job})
}

// stage writes and prepares a job's attempts, and one that does not count.
func (w *world) stage(ctx context.Context, c *commit.Commit, job string) error {
	type part struct{ attempt, folder, file, content string }
	parts, winners := []part{{"0-lost", "k=2", "part-0", "half"}, {"0-a", "k=1", "part-0", job}, {"1-a", "k=1", partOf(job), job}}, []string{"0-a", "1-a"}
	if w.File {
		parts, winners = []part{{"0-lost", "", commit.OnlyFile, "half"}, {"0-a", "", commit.OnlyFile, job}}, winners[:1]
	}
	for _, part := range parts {
		attempt, err := commit.OpenAttempt(ctx, c.Staging(), part.attempt)
		if err != nil {
			return err
		}
		file, err := attempt.Create(ctx, part.folder, part.file)
		if err := fill(file, err, part.content); err != nil {
			return err
		}
	}
	return c.Prepare(ctx, winners)
}

// An outcome is how a job ended.
type outcome struct{ err, closeErr error }

// run does what the engine does, and undoes the output if asked to.
func (w *world) run(ctx context.Context, job string, undo bool) (result outcome) {
	c, err := commit.Begin(ctx, w.Destination)
	if err != nil {
		return outcome{err: err}
	}
	err = w.stage(ctx, c, job)
	if err == nil {
		err = c.Publish(ctx)
	}
	if err == nil {
		err = c.Confirm(ctx)
	}
	if err == nil && undo {
		err = c.Undo(ctx)
	}
	return outcome{err, c.Close(context.WithoutCancel(ctx))}
}
