// Package memo keeps the results of tasks in a local folder, from one run of a program to the next.
// The folder is a cache: what is damaged or missing is computed again, so nothing in it is synced.
package memo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
)

// Name returns a short name for some values, as they print, which no others have.
func Name(values ...any) string {
	hash := sha256.New()
	for _, v := range values {
		text := fmt.Sprint(v)
		_, _ = fmt.Fprint(hash, len(text), " ", text) // A hash takes all.
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// A Folder is one process's until that ends. Its files are the lock and entries,
// whose names are an execution's number, a group and a name within that.
type Folder struct {
	Dir  string
	lock *vfs.Lock
	// names are those of the entries that were there, by execution, until its shelf is taken.
	names map[string][]string
}

const lockName = "thence-resume"

var ownFile = regexp.MustCompile(`^(` + lockName + `|\d+(-[0-9a-f]{32}){2}(\.part)?)$`)

// ErrInUse means that another live process has the folder.
var ErrInUse = errors.New("another run is using the folder")

// Open makes a folder, or takes one that holds nothing else.
func Open(ctx context.Context, dir string) (*Folder, error) {
	if vfs.Scheme(dir) != "" {
		return nil, errors.New("it must be on a local disk")
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	info, statErr := os.Stat(dir)
	files, err := os.ReadDir(dir)
	if err := errors.Join(statErr, err); err != nil {
		return nil, err
	}
	if other, found := lo.Find(files, func(f os.DirEntry) bool { return !ownFile.MatchString(f.Name()) || !f.Type().IsRegular() }); found {
		return nil, fmt.Errorf("it holds other files, such as %q: give a folder of its own", other.Name())
	}
	if !vfs.IsOwn(info) {
		return nil, errors.New("it belongs to another user")
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := vfs.TryLock(ctx, filepath.Join(dir, lockName))
	if errors.Is(err, vfs.ErrLocked) {
		return nil, ErrInUse
	}
	if err == nil {
		err = os.Chmod(filepath.Join(dir, lockName), 0o600)
	}
	if err == nil {
		files, err = os.ReadDir(dir) // The last holder may have gone on until now.
	}
	names := lo.GroupByMap(files, func(f os.DirEntry) (execution, name string) {
		execution, _, _ = strings.Cut(f.Name(), "-")
		return execution, f.Name()
	})
	delete(names, "thence")
	return &Folder{dir, lock, names}, err
}

// Overlaps reports whether one of a folder and a path lies in the other, whatever links lead there.
func Overlaps(ctx context.Context, dir, path string) bool {
	if _, local := vfs.LocalPath(path); !local || path == "" {
		return false
	}
	dir, path = resolve(ctx, dir), resolve(ctx, path)
	return vfs.Within(path, dir) || vfs.Within(dir, path)
}

// HoldsAny reports whether any of some paths, which have no links, lies in a folder.
func HoldsAny(ctx context.Context, dir string, paths []string) bool {
	dir = resolve(ctx, dir)
	return slices.ContainsFunc(paths, func(path string) bool { return vfs.Within(path, dir) })
}

func resolve(ctx context.Context, path string) string {
	resolved, err := vfs.Local(ctx).Resolve(ctx, path)
	return lo.Ternary(err == nil, resolved, path) // Whoever opens the path will say what is wrong with it.
}

// Close lets another process have the folder.
func (f *Folder) Close() { f.lock.Unlock() }

// Forget removes the entries of executions after the nth, which have not begun.
func (f *Folder) Forget(n int) {
	for execution, names := range f.names {
		if later, _ := strconv.Atoi(execution); later > n {
			f.remove(names)
			delete(f.names, execution)
		}
	}
}

func (f *Folder) remove(names []string) {
	for _, name := range names {
		_ = os.Remove(filepath.Join(f.Dir, name)) // The next run tries again.
	}
}

// Program names the running binary by its bytes.
var Program = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if runtime.GOOS == "linux" {
		path, err = "/proc/self/exe", nil // A new build may have taken the other name.
	}
	if err != nil {
		return "", err
	}
	binary, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer binary.Close() //nolint:errcheck // it is only read
	// Two checksums make one of 64 bits, many times as fast as a hash that must withstand forgers.
	first, second := crc32.NewIEEE(), crc32.New(castagnoli)
	size, err := io.Copy(io.MultiWriter(first, second), binary)
	return Name(size, first.Sum32(), second.Sum32()), err
})
