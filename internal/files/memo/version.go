package memo

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/wait"
)

// Version names a file as it is now.
func Version(path string, info vfs.Info) string {
	return Name(path, info.Size, info.ModTime.UnixNano(), info.Changed.UnixNano(), info.ID)
}

// IsMadeUp reports whether the kernel makes up a file's content when it is read, so that it has no version.
func IsMadeUp(path string) bool {
	return strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/sys/")
}

// Settle waits until a further change to a file would give it another version: file systems' clocks tick slowly.
func Settle(ctx context.Context, info vfs.Info) {
	tick := 20 * time.Millisecond
	if info.Changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	if left := time.Until(info.Changed.Add(tick)); left > 0 && left <= tick {
		_ = wait.Sleep(ctx, left) // The caller looks at the context next.
	}
}

// VersionOfTree names all that is at a path, or returns "" if that cannot be listed.
func VersionOfTree(ctx context.Context, path string) string {
	store, err := vfs.For(ctx, path)
	if err != nil {
		return ""
	}
	info, err := store.Stat(ctx, path)
	if err != nil {
		return ""
	}
	return versionOfTree(ctx, store, path, info)
}

func versionOfTree(ctx context.Context, store vfs.FS, path string, info vfs.Info) string {
	if !info.Type.IsDir() {
		return Version(path, info)
	}
	entries, err := store.List(ctx, path)
	if err != nil {
		return ""
	}
	slices.SortFunc(entries, func(a, b vfs.Info) int { return strings.Compare(a.Name, b.Name) })
	version := Name(path)
	for _, entry := range entries {
		part := versionOfTree(ctx, store, vfs.Join(path, entry.Name), entry)
		if part == "" {
			return ""
		}
		version = Name(version, part)
	}
	return version
}

// Sizes are how finely files were cut, by their versions. A file is cut as it
// was last time, whatever has become of the other files and the settings.
type Sizes struct {
	Last, Now map[string]int64
}

type sizesKey struct{}

// Context returns a context for [CutSizes].
func (s *Sizes) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, sizesKey{}, s)
}

// CutSizes returns the size at which to cut each of some files: that of the last run, or else
// at most the usual one, and small enough that all workers have a part in what is new.
func CutSizes(ctx context.Context, versions []string, sizes []int64, usual int64, workers int) []int64 {
	const leastWorthCutting = 8 << 20
	s, _ := ctx.Value(sizesKey{}).(*Sizes)
	s = cmp.Or(s, &Sizes{Now: map[string]int64{}})
	fresh := lo.Sum(lo.Filter(sizes, func(_ int64, i int) bool { return s.Last[versions[i]] == 0 }))
	usual = min(usual, max(fresh/int64(workers)+1, leastWorthCutting))
	return lo.Map(versions, func(version string, _ int) int64 {
		s.Now[version] = cmp.Or(s.Now[version], s.Last[version], usual)
		return s.Now[version]
	})
}
