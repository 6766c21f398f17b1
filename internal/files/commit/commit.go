// Package commit makes an output appear whole or not at all.
//
// A job stages its files in a hidden folder beside the destination, each attempt
// in a folder of its own. How the attempts that count are then published depends
// on the store: by renaming where it can rename, and by copying where it cannot.
package commit

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
)

const (
	// OnlyFile is what an attempt calls its file when the destination is a file.
	OnlyFile = "file"

	// SuccessFile is the empty file that marks a folder as a finished output.
	SuccessFile = "_SUCCESS"
)

// A Destination is where an output goes.
type Destination struct {
	Path string
	// File marks one plain file, as opposed to a folder.
	File bool
	// Sparse lets an attempt hold no files.
	Sparse bool
	// Overwrite lets an earlier output be replaced.
	Overwrite bool
	// InUse are the paths that the destination must not be, hold or lie inside.
	InUse []string
}

// A Commit publishes one output. Its methods are those of chain.Commit.
type Commit interface {
	// Staging is an absolute name, for [OpenAttempt].
	Staging() string
	// Prepare takes the names of the attempts that count.
	Prepare(ctx context.Context, attempts []string) error
	Publish(context.Context) error
	Undo(context.Context) error
	Close(context.Context) error
}

// Begin checks a destination and makes a staging folder for it.
// A destination that is refused is not touched.
func Begin(ctx context.Context, destination Destination) (Commit, error) {
	store, err := vfs.For(ctx, destination.Path)
	if err != nil {
		return nil, err
	}
	resolved, err := store.Resolve(ctx, destination.Path)
	if err != nil {
		return nil, err
	}
	at := location{Destination: destination, store: store, path: vfs.Join(vfs.Dir(resolved), vfs.Base(resolved))}
	at.prefix = vfs.Join(at.hidden(), "job-")
	if vfs.Base(resolved) == "" {
		return nil, fmt.Errorf("%s is a root, which cannot be an output: name something inside it", destination.Path)
	}
	if err := at.checkOverlap(ctx); err != nil {
		return nil, err
	}
	renames, err := at.renames(ctx)
	if err != nil {
		return nil, err
	}
	var commit interface {
		Commit
		begin(context.Context) error
	} = &copying{location: at}
	if renames {
		commit = &renaming{location: at}
	}
	if err := commit.begin(ctx); err != nil {
		return nil, errors.Join(err, commit.Close(context.WithoutCancel(ctx)))
	}
	return commit, nil
}

// A location is a destination in its store.
type location struct {
	Destination
	store vfs.FS
	// path is absolute, and free of links.
	path string
	// staging is this job's own folder, or "" before it has one.
	staging string
	// prefix starts the names of all staging folders for this destination.
	prefix string
	// rivals are the other staging folders that there were just before publication.
	rivals []string
	// published is set once Publish has succeeded, until an Undo.
	published bool
}

func (l *location) Staging() string { return l.staging }

func (l *location) local() bool { return vfs.Scheme(l.path) == "" }

// Hidden returns the name beside a destination that every job for it knows.
// It holds a hash, since the destination's own name may be as long as a name can be.
func Hidden(path string) string {
	sum := sha256.Sum256([]byte(vfs.Base(path)))
	return vfs.Join(vfs.Dir(path), fmt.Sprintf(".thence-%x", sum[:8]))
}

func (l *location) hidden() string { return Hidden(l.path) }

// renames asks the store to rename something that does not exist.
func (l *location) renames(ctx context.Context) (bool, error) {
	if l.local() {
		return true, nil
	}
	nothing := l.hidden() + "." + rand.Text()
	err := l.store.Rename(ctx, nothing, nothing+".moved")
	if errors.Is(err, errors.ErrUnsupported) {
		return false, nil
	}
	return true, ignoreMissing(err)
}

// stat returns nil for a name that does not exist.
func (l *location) stat(ctx context.Context, name string) (*vfs.Info, error) {
	info, err := l.store.Stat(ctx, name)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	return &info, nil
}

// list returns nothing for a folder that does not exist.
func (l *location) list(ctx context.Context, dir string) ([]vfs.Info, error) {
	entries, err := l.store.List(ctx, dir)
	return entries, ignoreMissing(err)
}

// otherStagings returns the other jobs' folders.
func (l *location) otherStagings(ctx context.Context) ([]string, error) {
	entries, err := l.list(ctx, vfs.Dir(l.prefix))
	return lo.FilterMap(entries, func(entry vfs.Info, _ int) (string, bool) {
		name := vfs.Join(vfs.Dir(l.prefix), entry.Name)
		return name, strings.HasPrefix(name, l.prefix) && name != l.staging
	}), err
}

// writeFile creates a file. On an object store it appears only if all went well.
func (l *location) writeFile(ctx context.Context, name string, content io.Reader) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	file, err := l.store.Create(ctx, name)
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, content); err != nil {
		abandon()
		_ = file.Close()
		return err
	}
	return file.Close()
}

func (l *location) touch(ctx context.Context, name string) error {
	return l.writeFile(ctx, name, strings.NewReader(""))
}

// errTaken says that another job has won the destination.
func (l *location) errTaken() error {
	return refusal(l.Path + " was written by another job while this one ran")
}

// refusal says why something at the destination is in the way.
func refusal(reason string) error { return vfs.Error(fs.ErrExist, reason) }

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// tryTwice gives a step of cleaning up a second try, so that one fault leaves nothing behind.
func tryTwice(step func() error) error {
	if step() == nil {
		return nil
	}
	return step()
}
