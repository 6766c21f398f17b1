package commit

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/thence/thence/internal/files/vfs"
)

// A copying commit serves an object store. It copies the staged files to the
// destination, and then creates _SUCCESS.
//
// Only the holder of the [lease] touches the destination. Before its first copy
// it writes a manifest of the names that it will use. So the next holder can tell
// what a dead job left there, which it removes, from anything else, which it refuses.
type copying struct {
	location
	lease *lease
	files []stagedFile

	copied bool // the destination may hold this job's files
	marked bool // it may hold this job's _SUCCESS
	// inFlight is set when a copy was given up that the store may yet finish.
	inFlight atomic.Bool
}

type stagedFile struct {
	source string
	// name is relative to the destination, and "" if the file is the destination.
	name string
	size int64
}

// markerPath is the object that makes a staging folder exist, and is the first to be removed.
func markerPath(staging string) string { return vfs.Join(staging, "job") }

// ManifestPath returns the file that a job writes in its staging folder before it copies its first part.
func ManifestPath(staging string) string { return vfs.Join(staging, "manifest") }

func (c *copying) begin(ctx context.Context) error {
	if _, err := c.leftovers(ctx); err != nil {
		return err
	}
	c.staging = c.prefix + rand.Text()
	return c.touch(ctx, markerPath(c.staging))
}

// finished reports whether a whole output, or a file, is at the destination.
func (c *copying) finished(ctx context.Context) (bool, error) {
	info, err := c.stat(ctx, c.path)
	if info == nil || !info.Type.IsDir() {
		return info != nil, err
	}
	info, err = c.stat(ctx, vfs.Join(c.path, SuccessFile))
	return info != nil, err
}

// leftovers returns the files that unfinished jobs have copied to the
// destination, and refuses a destination that holds anything else.
func (c *copying) leftovers(ctx context.Context) ([]stagedFile, error) {
	finished, err := c.finished(ctx)
	if err != nil {
		return nil, err
	}
	if finished {
		return nil, refusal(c.Path + " already exists, and an object store cannot replace an output in one step: remove it, or name another output")
	}
	found, err := c.walk(ctx, c.path, "")
	if len(found) == 0 || err != nil {
		return nil, err
	}
	others, err := c.otherStagings(ctx)
	if err != nil {
		return nil, err
	}
	var listed []string
	for _, other := range others {
		names, err := c.readManifest(ctx, other)
		if err != nil {
			return nil, err
		}
		listed = append(listed, names...)
	}
	if !lo.Every(listed, names(found)) {
		return nil, c.errNoOutput()
	}
	return found, nil
}

func names(files []stagedFile) []string {
	return lo.Map(files, func(file stagedFile, _ int) string { return file.name })
}

func (c *copying) readManifest(ctx context.Context, staging string) (names []string, err error) {
	file, err := c.store.Open(ctx, ManifestPath(staging))
	if err != nil {
		return nil, ignoreMissing(err)
	}
	err = errors.Join(json.UnmarshalRead(file, &names), file.Close())
	return names, ignoreMissing(err)
}

// walk returns the files under a folder of root.
func (c *copying) walk(ctx context.Context, root, folder string) (files []stagedFile, err error) {
	entries, err := c.list(ctx, vfs.Join(root, folder))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := lo.Ternary(folder == "", entry.Name, folder+"/"+entry.Name)
		if !entry.Type.IsDir() {
			files = append(files, stagedFile{vfs.Join(root, name), name, entry.Size})
			continue
		}
		inner, err := c.walk(ctx, root, name)
		if err != nil {
			return nil, err
		}
		files = append(files, inner...)
	}
	return files, nil
}

func (c *copying) Prepare(ctx context.Context, attempts []string) error {
	for _, attempt := range attempts {
		files, err := c.walk(ctx, attemptDir(c.staging, attempt), "")
		if err != nil {
			return err
		}
		if len(files) == 0 && !c.Sparse {
			return errors.Join(c.checkNotTaken(ctx), fmt.Errorf("%s: %w", attemptDir(c.staging, attempt), fs.ErrNotExist))
		}
		c.files = append(c.files, files...)
	}
	if c.File {
		c.files[0].name = ""
	}
	return c.checkNotTaken(ctx)
}

// checkNotTaken fails if another job has published, or has begun to clear this one's files.
func (c *copying) checkNotTaken(ctx context.Context) error {
	finished, err := c.finished(ctx)
	if err != nil {
		return err
	}
	marker, err := c.stat(ctx, markerPath(c.staging))
	if err == nil && (finished || marker == nil) {
		return c.errTaken()
	}
	return err
}

func (c *copying) Publish(ctx context.Context) error {
	if err := c.publish(ctx); err != nil {
		return errors.Join(err, c.Undo(context.WithoutCancel(ctx)))
	}
	c.published = true
	return nil
}

func (c *copying) publish(ctx context.Context) error {
	if err := c.acquire(ctx); err != nil {
		return err
	}
	if err := c.checkNotTaken(ctx); err != nil {
		return err
	}
	if err := c.takeOver(ctx); err != nil {
		return err
	}
	manifest, err := json.Marshal(names(c.files))
	if err != nil {
		return err
	}
	if err := c.writeFile(ctx, ManifestPath(c.staging), bytes.NewReader(manifest)); err != nil {
		return err
	}
	c.copied = true
	err = c.eachFile(ctx, c.files, c.copy)
	switch {
	case c.File && errors.Is(err, fs.ErrExist):
		c.copied = false
		return c.errTaken()
	case c.File || err != nil:
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// A request that is given up half way may or may not have happened.
	return c.lease.do(context.WithoutCancel(ctx), func(ctx context.Context) error {
		err := c.touch(ctx, vfs.Join(c.path, SuccessFile))
		c.marked = !errors.Is(err, fs.ErrExist)
		if !c.marked {
			return c.errTaken()
		}
		return err
	})
}

// takeOver removes what earlier holders of the lease copied. Their staged files
// go first, so that one that was only held up has nothing left to copy.
func (c *copying) takeOver(ctx context.Context) error {
	for _, other := range c.rivals {
		manifest, err := c.stat(ctx, ManifestPath(other))
		if manifest != nil {
			err = c.store.RemoveAll(ctx, attemptDir(other, ""))
		}
		if err != nil {
			return err
		}
	}
	leftovers, err := c.leftovers(ctx)
	if err != nil {
		return err
	}
	return c.eachFile(ctx, leftovers, c.remove)
}

// eachFile acts on the files side by side, while the lease holds. After a failure it
// lets the requests under way finish, so that none takes effect later.
func (c *copying) eachFile(ctx context.Context, files []stagedFile, act func(context.Context, stagedFile) error) error {
	group, failed := errgroup.WithContext(context.WithoutCancel(ctx))
	group.SetLimit(parallelism)
	for _, file := range files {
		if failed.Err() != nil {
			break
		}
		group.Go(func() error {
			return c.lease.do(ctx, func(ctx context.Context) error { return act(ctx, file) })
		})
	}
	return group.Wait()
}

func (c *copying) remove(ctx context.Context, file stagedFile) error {
	return c.store.RemoveAll(ctx, vfs.Join(c.path, file.name))
}

func (c *copying) copy(ctx context.Context, file stagedFile) error {
	target := vfs.Join(c.path, file.name)
	if file.size <= vfs.MaxCopy {
		if err := c.store.Copy(ctx, file.source, target); !errors.Is(err, errors.ErrUnsupported) {
			if err != nil && ctx.Err() != nil {
				c.inFlight.Store(true)
			}
			return err
		}
	}
	source, err := c.store.Open(ctx, file.source)
	if err != nil {
		return err
	}
	return errors.Join(c.writeFile(ctx, target, source), source.Close())
}

func (c *copying) Undo(ctx context.Context) error {
	c.published = false
	ctx = context.WithoutCancel(ctx)
	if c.copied && c.lease.check() != nil {
		// A job that has taken over has removed this one's files, staged and copied.
		if staged, err := c.stat(ctx, attemptDir(c.staging, "")); staged == nil && err == nil && len(c.files) > 0 {
			c.marked, c.copied = false, false
		}
	}
	if c.marked {
		if err := tryTwice(func() error { return c.eachFile(ctx, []stagedFile{{name: SuccessFile}}, c.remove) }); err != nil {
			return fmt.Errorf("%s could not be withdrawn: %w", c.Path, err)
		}
		c.marked = false
	}
	if c.copied {
		if err := tryTwice(func() error { return c.eachFile(ctx, c.files, c.remove) }); err != nil {
			return fmt.Errorf("%s may hold parts until the next run: %w", c.Path, err)
		}
		c.copied = false
	}
	return nil
}

func (c *copying) Close(ctx context.Context) error {
	if c.staging == "" {
		return nil
	}
	var errs []error
	if !c.published {
		errs = append(errs, c.Undo(ctx))
	}
	c.lease.stop()
	obsolete := []string{markerPath(c.staging), c.staging}
	if c.published {
		for _, staging := range c.rivals {
			obsolete = append(obsolete, markerPath(staging), staging)
		}
	} else if c.copied || c.inFlight.Load() {
		// The manifest stays, so that the next run may remove what it names.
		obsolete = []string{markerPath(c.staging), attemptDir(c.staging, ""), leaseDir(c.staging)}
	}
	for _, name := range obsolete {
		errs = append(errs, tryTwice(func() error { return c.store.RemoveAll(ctx, name) }))
	}
	return errors.Join(errs...)
}
