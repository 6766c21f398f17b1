package shuffle

import (
	"context"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
)

// An Archive is a file that takes the runs of one task, for all its shuffles, so that another process can adopt them.
type Archive struct{ file *spillFile }

// NewArchive returns an archive in a file of the folder dir. It does not close the file.
func NewArchive(file vfs.TempFile, dir string) Archive {
	a := Archive{&spillFile{TempFile: file, dir: dir}}
	a.file.users.Store(1)
	return a
}

// NewStore returns a store that keeps all its runs in the archive. Of an archive's stores, one at a time may write.
func (a Archive) NewStore(ctx context.Context, config Config, secondary bool) *Store {
	config.Pool = NewPool(config.Account, 0)
	s := NewStore(ctx, config, secondary)
	a.file.users.Add(1)
	s.idleFiles = []*spillFile{a.file}
	return s
}

// Saved says where in an archive a store's runs lie.
type Saved struct {
	Stats Stats
	Runs  []savedRun
}

type savedRun struct {
	Keys              []string
	Offsets, Weights  []int64
	End, Size, Weight int64
	LargestBlock      int
	Compressed        bool
}

// Saved describes the runs of an archive's store.
func (s *Store) Saved() Saved {
	return Saved{Stats{Records: s.stats.Records, Bytes: s.stats.Bytes, Sorted: s.stats.Sorted}, lo.Map(s.runs, func(r *run, _ int) savedRun {
		saved := savedRun{End: r.end, Size: r.size, Weight: r.weight, LargestBlock: r.largestBlock, Compressed: r.compressed}
		for _, m := range r.index {
			saved.Keys, saved.Offsets, saved.Weights = append(saved.Keys, m.key), append(saved.Offsets, m.offset), append(saved.Weights, m.weight)
		}
		return saved
	})}
}

// Adopt adds saved runs, as those of a given task. Tasks come and go from run to run, so the
// records get its number; and with a prefix, their keys get that in place of their first bytes.
func (s *Store) Adopt(a Archive, saved Saved, task int, prefix []byte) {
	written := saved.Stats
	for _, r := range saved.Runs {
		marks := lo.Map(r.Keys, func(key string, i int) mark {
			if i > 0 {
				key = string(prefix) + key[len(prefix):]
			}
			return mark{key, r.Offsets[i], r.Weights[i]}
		})
		a.file.users.Add(1)
		s.add(&run{
			index: marks, end: r.End, size: r.Size, weight: r.Weight, file: a.file, largestBlock: r.LargestBlock, compressed: r.Compressed,
			adoption: adoption{true, task, prefix},
		}, written)
		written = Stats{}
	}
}

type adoption struct {
	adopted bool
	task    int
	prefix  []byte
}
