package find

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/commit"
	"github.com/thence/thence/internal/files/vfs"
)

// A job that changes a folder file by file writes its intent in a hidden folder beside or
// inside it, removes _SUCCESS, and makes a new one when it is done. So a folder is half changed
// if it has an intent and no _SUCCESS, and has been changed if its _SUCCESS is another.

// A watch is a folder's _SUCCESS, or the zero Info, as it was before the folder's files were listed.
type watch struct {
	store   vfs.FS
	success vfs.Info
}

// watchDatasets checks the folders that a partition lies in. It comes before the partition is listed.
func (f *finder) watchDatasets(partition string) error {
	for dir := partition; commit.IsPartition(vfs.Base(dir)); {
		dir = vfs.Dir(dir)
		if lo.HasKey(f.listed, dir) || lo.HasKey(f.watched, dir) {
			break
		}
		f.watched[dir] = watch{f.Store, f.successOf(dir)}
		if err := f.checkNoIntent(File{Path: dir}, f.watched[dir].success, true, true); err != nil {
			return err
		}
	}
	return nil
}

// checkFinished refuses a listed folder that a job has published only part of.
func (f *finder) checkFinished(folder File, entries []vfs.Info) error {
	success, _ := lo.Find(entries, func(entry vfs.Info) bool { return entry.Name == commit.SuccessFile })
	siblings, known := f.listed[vfs.Dir(folder.Path)]
	dataset := slices.ContainsFunc(entries, func(entry vfs.Info) bool { return entry.Type.IsDir() && commit.IsPartition(entry.Name) })
	if !lo.HasKey(f.watched, folder.Path) && (!known || dataset && !commit.IsPartition(vfs.Base(folder.Path))) {
		f.watched[folder.Path] = watch{f.Store, success}
	}
	return f.checkNoIntent(folder, success, !known || holds(siblings, vfs.Base(commit.Hidden(folder.Path))), holds(entries, commit.HiddenInside))
}

// checkUnchanged refuses the watched folders that a job has changed while they were listed.
func (f *finder) checkUnchanged() error {
	for dir, before := range f.watched {
		f.Store = before.store
		if err := f.checkNoIntent(File{Path: dir}, before.success, true, true); err != nil {
			return err
		}
		now := f.successOf(dir)
		// An object store gives one object's time in whole seconds, though a listing may be more exact.
		grain := lo.Ternary(vfs.Scheme(dir) == "", 0, time.Second)
		if now.ID != before.success.ID || !now.ModTime.Truncate(grain).Equal(before.success.ModTime.Truncate(grain)) {
			return fmt.Errorf("%s was written while it was being listed: run the job again", dir)
		}
	}
	return nil
}

func (f *finder) successOf(dir string) vfs.Info {
	return f.Stat(f.ctx, vfs.Join(dir, commit.SuccessFile))
}

// checkNoIntent looks where the folder may have a hidden one.
func (f *finder) checkNoIntent(folder File, success vfs.Info, beside, inside bool) error {
	var places []string
	if inside && vfs.Scheme(folder.Path) != "" {
		places = append(places, vfs.Join(folder.Path, commit.HiddenInside))
	}
	if beside && vfs.Base(folder.Path) != "" {
		places = append(places, commit.Hidden(folder.Path))
	}
	for _, hidden := range places {
		if commit.Unfinished(f.ctx, &f.Scout, hidden, success.Name != "") {
			return fmt.Errorf("%s is an unfinished output: wait for its job or, if that has died, run it again, which repairs the folder from %s",
				cmp.Or(folder.Name, folder.Path), hidden)
		}
	}
	return nil
}

// onlyStaged reports whether a folder that was walked is there only because a job has staged files in it.
func (f *finder) onlyStaged(path string) bool {
	return len(f.listed[path]) == 1 && holds(f.listed[path], commit.HiddenInside)
}
