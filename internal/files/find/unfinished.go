package find

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/thence/thence/internal/files/commit"
	"github.com/thence/thence/internal/files/vfs"
)

// checkFinished refuses a folder that a job has published only part of.
//
// Only an object store can show that state. There, package commit writes a
// manifest in a hidden folder beside the output before it copies the first part,
// and _SUCCESS after the last.
func (f *finder) checkFinished(folder File, entries []vfs.Info) error {
	if vfs.Scheme(folder.Path) == "" || vfs.Base(folder.Path) == "" || holds(entries, commit.SuccessFile) {
		return nil
	}
	staging := commit.Hidden(folder.Path)
	if siblings, known := f.listed[vfs.Dir(folder.Path)]; known && !holds(siblings, vfs.Base(staging)) {
		return nil
	}
	// The user may have no right to look beside the folder, which is no reason not to read it.
	jobs, _ := f.store.List(f.ctx, staging)
	for _, job := range jobs {
		_, err := f.store.Stat(f.ctx, commit.ManifestPath(vfs.Join(staging, job.Name)))
		switch {
		case err == nil:
			return fmt.Errorf("%s is an unfinished output, with no _SUCCESS: wait for its job or run that again, or remove %s to read it as it is",
				cmp.Or(folder.Name, folder.Path), staging)
		case !absent(err):
			return Blame(staging, err)
		}
	}
	return nil
}

func holds(entries []vfs.Info, name string) bool {
	return slices.ContainsFunc(entries, func(entry vfs.Info) bool { return entry.Name == name })
}
