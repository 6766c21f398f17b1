package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
)

// spreadSamples is how many parts, from the first to the last, speak for a dataset's columns.
const spreadSamples = 4

// A Sample is an open part.
type Sample struct {
	Name string
	*io.SectionReader
}

// checkFormat refuses parts that could not be read together with the output's. It opens only a few.
func (c *Commit) checkFormat(ctx context.Context, parts []found) error {
	parts = lo.Filter(parts, func(part found, _ int) bool { return part.Size > 0 })
	// Only their first bytes tell the format of parts with no ending, so one speaks for all.
	bare := c.Format
	if part, ok := lo.Find(parts, func(part found) bool { return part.format == "" }); ok {
		err := c.sample(ctx, part, func(sample Sample) error {
			var start [4]byte
			_, _ = sample.ReadAt(start[:], 0) // A shorter file is text.
			bare = formatsByStart[string(start[:])]
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, level := range c.Levels {
		if err := level.Conflict(lo.Map(parts, func(part found, _ int) string { return part.Name })); err != nil {
			return c.errColumns(err)
		}
	}
	var kept []found
	for _, part := range parts {
		if formatName(cmp.Or(part.format, bare)) != formatName(c.Format) {
			return refusal(fmt.Sprintf("%s already exists in another format than this output's, as in %s: name another output, or give this one %s",
				c.Path, part.Name, wholeDataset))
		}
		owned, err := c.owns(part.folder)
		if err != nil {
			return err
		}
		if !owned {
			kept = append(kept, part)
		}
	}
	if len(kept) == 0 {
		return nil
	}
	samples := append(spread(kept, spreadSamples), slices.MaxFunc(kept, func(a, b found) int { return a.modTime.Compare(b.modTime) }))
	if neighbour, ok := lo.Find(kept, func(part found) bool { return c.written[lo.T2(c.meaning(part.folder)).A] }); ok {
		samples = append(samples, neighbour)
	}
	for _, part := range lo.UniqBy(samples, func(part found) string { return part.Name }) {
		if err := c.checkColumns(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

// spread returns at most n items, the first and the last among them.
func spread[T any](items []T, n int) []T {
	if len(items) <= n {
		return slices.Clip(items)
	}
	return lo.Times(n, func(i int) T { return items[i*(len(items)-1)/(n-1)] })
}

func (c *Commit) checkColumns(ctx context.Context, part found) error {
	if c.Conflict == nil {
		return nil
	}
	return c.sample(ctx, part, func(theirs Sample) error {
		compare := func(ours Sample) error {
			if err := c.Conflict(theirs, ours); err != nil {
				return c.errColumns(fmt.Errorf("%s: %w", part.Name, err))
			}
			return nil
		}
		if own, ok := lo.Find(c.staged, func(file entry) bool { return file.Size > 0 }); ok {
			return c.open(ctx, vfs.Join(c.staging, own.Staged), own, compare)
		}
		return compare(Sample{})
	})
}

func (c *Commit) errColumns(conflict error) error {
	return refusal(fmt.Sprintf("%s already exists with other columns than this output's: %v; or name another output, or give this one %s", c.Path, conflict, wholeDataset))
}

// sample shows a part to look, and passes over one that another job has replaced since it was listed.
func (c *Commit) sample(ctx context.Context, part found, look func(Sample) error) error {
	err := c.open(ctx, c.placed(part.entry), part.entry, look)
	if err == nil || c.lock != nil || c.lease != nil {
		return err
	}
	if now, statErr := c.stat(ctx, c.placed(part.entry)); statErr == nil && (now == nil || now.ID != part.id) {
		return nil
	}
	return err
}

// open shows a file to look. A failure to read it outranks what look makes of that.
func (c *Commit) open(ctx context.Context, name string, file entry, look func(Sample) error) error {
	stored, err := c.store.Open(ctx, name)
	if err != nil {
		return err
	}
	watched := &watchedReader{ReaderAt: stored}
	err = look(Sample{file.Name, io.NewSectionReader(watched, 0, file.Size)})
	return errors.Join(cmp.Or(watched.err, err), stored.Close())
}

type watchedReader struct {
	io.ReaderAt
	err error
}

func (w *watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.ReaderAt.ReadAt(p, offset)
	w.err = cmp.Or(w.err, ignore(err, io.EOF))
	return n, err
}
