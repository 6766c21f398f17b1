// Package commit makes an output appear whole or not at all.
//
// A job stages its files in a hidden folder beside the destination or, for a folder
// in an object store, inside it. To publish, it takes the sole right to change the
// destination, writes down its [intent], moves what it replaces into its own folder, and
// moves its files in. Whoever takes the right next reverses an intent that was left half done.
//
// Stores differ in two ways. The right is a lock where there are locks, and else a
// [lease]. A move is a rename where the store can rename, and else a copy.
package commit

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
)

const (
	// OnlyFile is what an attempt calls its file when the destination is a file.
	OnlyFile = "file"

	// SuccessFile is the empty file that marks a folder as a finished output.
	SuccessFile = "_SUCCESS"

	// HiddenInside takes the place of [Hidden] for a folder in an object store. Rights there go
	// by prefix, so only inside the folder do all who may read or write it see each other's work.
	HiddenInside = ".thence-jobs"

	// parallelism is how many files or folders are worked on at once.
	parallelism = 16
)

// A Scope is how much of what jobs have written at a destination may be replaced.
type Scope int

// The scopes.
const (
	Nothing    Scope = iota
	Output           // a finished output, if each of its partitions is written again
	Dataset          // all of it
	Partitions       // the partitions that are written or owned
	Append           // none of it: files are added
)

// shares reports whether a job keeps a dataset's other files, and so may run beside others that do.
func (s Scope) shares() bool { return s >= Partitions }

// A Destination is where an output goes.
type Destination struct {
	Path string
	// File marks one plain file, as opposed to a folder.
	File     bool
	Replaces Scope
	// Format is the ending of the parts, such as ".csv", or [SequenceFile].
	Format string
	// Levels are the output's partition columns, outermost first.
	Levels []Level
	// Owns, if set, chooses partitions that are replaced even if the job does not write them. It may write no others.
	// A folder may lack the inner levels, and is then accepted if it may hold one.
	Owns func(folder string) (bool, error)
	// Conflict, if set, says why the output's parts could not be read together with one that is there, and
	// how to mend that. One that it cannot make out is no conflict. Ours is the zero Sample until a part is staged.
	Conflict func(theirs, ours Sample) error
	// InUse are the paths that the destination must not be, hold or lie inside.
	InUse []string
}

// A Commit publishes one output. Its methods are those of chain.Commit.
type Commit struct {
	Destination
	store   vfs.FS
	renames bool
	// path is absolute, and free of links.
	path string
	// hidden holds the staging folders of the destination's jobs.
	hidden string
	claim
	// staged are the files of the attempts that count.
	staged []entry
	// written has the meanings of their folders, at every level.
	written map[string]bool
	// interrupt is the job's context, which ends a wait for the right to publish.
	interrupt context.Context

	// intent is set from when the destination may have changed, until that is undone.
	intent *intent
	// exchanged is set in its place when the earlier output has changed places with the new.
	exchanged bool
	published bool
}

// Begin checks a destination and makes a staging folder for it.
// A destination that is refused is not touched, except to repair what a dead job left.
func Begin(ctx context.Context, destination Destination) (*Commit, error) {
	store, err := vfs.For(ctx, destination.Path)
	if err != nil {
		return nil, err
	}
	resolved, err := store.Resolve(ctx, destination.Path)
	if err != nil {
		return nil, err
	}
	if vfs.Base(resolved) == "" {
		return nil, fmt.Errorf("%s is a root, which cannot be an output: name something inside it", destination.Path)
	}
	c := &Commit{Destination: destination, store: store, path: vfs.Join(vfs.Dir(resolved), vfs.Base(resolved)), interrupt: ctx}
	for _, step := range []func(context.Context) error{c.checkOverlap, c.checkNoTable, c.probe, c.restoreMovedOut, c.begin} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, c.Close(context.WithoutCancel(ctx)))
		}
	}
	return c, nil
}

// Staging is an absolute name, for [OpenAttempt].
func (c *Commit) Staging() string { return c.staging }

func (c *Commit) local() bool { return vfs.Scheme(c.path) == "" }

// Hidden returns the folder beside a destination that holds the staging folders of its jobs.
// Its name is a hash, since the destination's own may be as long as a name can be.
func Hidden(path string) string {
	sum := sha256.Sum256([]byte(vfs.Base(path)))
	return vfs.Join(vfs.Dir(path), fmt.Sprintf(".thence-%x", sum[:8]))
}

var stagedName = regexp.MustCompile(`/\.thence-(jobs|[0-9a-f]{16})/`)

// IsStaged reports whether a name lies in a hidden folder, and so is of no use once it is removed.
func IsStaged(name string) bool { return stagedName.MatchString(name) }

// probe learns whether the store renames, by asking it to rename something that does not exist.
func (c *Commit) probe(ctx context.Context) (err error) {
	if !c.local() {
		nothing := Hidden(c.path) + "." + rand.Text()
		err = c.store.Rename(ctx, nothing, nothing+".moved")
	}
	c.renames = !errors.Is(err, errors.ErrUnsupported)
	c.hidden = lo.Ternary(c.renames || c.File, Hidden(c.path), vfs.Join(c.path, HiddenInside))
	return ignore(err, fs.ErrNotExist, errors.ErrUnsupported)
}

// stat returns nil for a name that does not exist.
func (c *Commit) stat(ctx context.Context, name string) (*vfs.Info, error) {
	info, err := c.store.Stat(ctx, name)
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	return &info, nil
}

// list returns nothing for a folder that does not exist.
func (c *Commit) list(ctx context.Context, dir string) ([]vfs.Info, error) {
	entries, err := c.store.List(ctx, dir)
	return entries, ignore(err, fs.ErrNotExist)
}

// remove gives the removal of each of some names a second try, and stops at one that stays.
func (c *Commit) remove(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := tryTwice(func() error { return c.store.RemoveAll(ctx, name) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *Commit) read(ctx context.Context, name string) ([]byte, error) {
	file, err := c.store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(file)
	return content, errors.Join(err, file.Close())
}

// writeFile creates a file. On an object store it appears only if all went well.
func (c *Commit) writeFile(ctx context.Context, name string, content io.Reader) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	file, err := c.store.Create(ctx, name)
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

func (c *Commit) touch(ctx context.Context, name string) error {
	return c.writeFile(ctx, name, strings.NewReader(""))
}

// errTaken says that another job has won the destination.
func (c *Commit) errTaken() error {
	return refusal(c.Path + " was written by another job while this one ran")
}

// refusal says why something at the destination is in the way.
func refusal(reason string) error { return vfs.Error(fs.ErrExist, reason) }

// ignore returns nil in place of an error of one of some kinds.
func ignore(err error, kinds ...error) error {
	if slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) {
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
