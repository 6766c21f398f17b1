package job

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/job/internal/page"
	"github.com/thence/thence/internal/files/vfs"
)

// reportFiles are where -report writes.
type reportFiles struct {
	files []reportFile
	// refused is set once a report has turned out to be in a job's way.
	refused atomic.Bool
}

type reportFile struct {
	// name is the user's; path is absolute, with no links.
	name, path string
	render     func(page.Run) ([]byte, error)
}

// add refuses, before any work, a report that could not or may not be written.
func (r *reportFiles) add(names, args []string) error {
	for _, name := range names {
		file := reportFile{name: name}
		if err := file.check(args); err != nil {
			return usageError{file.blame(err)}
		}
		r.files = append(r.files, file)
	}
	return nil
}

func (f *reportFile) check(args []string) (err error) {
	switch strings.ToLower(filepath.Ext(f.name)) {
	case ".html", ".htm":
		f.render = page.HTML
	case ".json":
		f.render = page.JSON
	default:
		return errors.New("the name must end in .html or .json")
	}
	if _, local := vfs.LocalPath(f.name); !local {
		return errors.New("a report is a local file")
	}
	f.path, err = resolve(f.name)
	if err != nil {
		return err
	}
	for _, arg := range append([]string{"/dev/stdin", "/dev/stdout"}, args...) {
		if vfs.SameFile(arg, f.path) {
			return fmt.Errorf("it is also %s, which the job reads or writes", arg)
		}
	}
	if err := f.checkReplaceable(); err != nil {
		return err
	}
	probe, err := f.stage(nil)
	if err != nil {
		return err
	}
	return os.Remove(probe)
}

func resolve(name string) (string, error) {
	ctx := context.Background()
	return vfs.Local(ctx).Resolve(ctx, name)
}

// checkReplaceable lets only an earlier report, or an empty file, be replaced.
func (f *reportFile) checkReplaceable() error {
	info, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it exists, and is not a plain file")
	case info.Size() == 0:
		return nil
	}
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	if !page.IsReport(file) {
		return errors.New("it exists, and only an earlier report is ever replaced")
	}
	return nil
}

// stage writes a hidden file beside the report, and returns its path.
func (f *reportFile) stage(content []byte) (string, error) {
	path := filepath.Join(filepath.Dir(f.path), ".report-"+rand.Text())
	if err := os.WriteFile(path, content, 0o666); err != nil { // Like an output, it follows the umask.
		_ = os.Remove(path)
		return "", fmt.Errorf("cannot write in %s: %w", filepath.Dir(f.name), errors.Unwrap(err))
	}
	return path, nil
}

func (f *reportFile) blame(err error) error { return fmt.Errorf("-report %s: %w", f.name, err) }

// keepClearOf refuses reports that are, or lie inside, paths that a job reads or writes.
func (r *reportFiles) keepClearOf(paths []string) error {
	if len(r.files) == 0 {
		return nil
	}
	for _, used := range paths {
		if _, local := vfs.LocalPath(used); !local || used == "" {
			continue
		}
		resolved, err := resolve(used)
		if err != nil {
			continue // The job will say what is wrong with its own path.
		}
		for _, file := range r.files {
			if vfs.Within(file.path, resolved) || vfs.SameFile(file.path, resolved) {
				r.refused.Store(true)
				return usageError{file.blame(fmt.Errorf("it is, or lies inside, %s, which the job reads or writes", used))}
			}
		}
	}
	return nil
}

func (r *reportFiles) write(program string, args []string, executions []chain.Report, failure error) error {
	if r.refused.Load() {
		return nil
	}
	args = lo.Map(args, func(arg string, i int) string {
		// A flag's value is hidden as it would be after an equals sign.
		if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && strings.HasSuffix(vfs.WithoutPasswords(args[i-1]+"="), "=...") {
			return "..."
		}
		return vfs.WithoutPasswords(arg)
	})
	var errs []error
	for _, file := range r.files {
		if err := file.write(page.Run{Program: program, Arguments: args, Err: failure, Executions: executions}); err != nil {
			errs = append(errs, file.blame(err))
		}
	}
	return errors.Join(errs...)
}

func (f *reportFile) write(run page.Run) error {
	content, err := f.render(run)
	if err != nil {
		return err
	}
	if err := f.checkReplaceable(); err != nil {
		return err
	}
	staged, err := f.stage(content)
	if err != nil {
		return err
	}
	if err := os.Rename(staged, f.path); err != nil {
		return errors.Join(err, os.Remove(staged))
	}
	return nil
}
