// Package find turns the paths that a user gives into a list of files.
package find

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/thence/thence/internal/files/table"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/mem/budget"
)

// Stdin is the Path of standard input.
const Stdin = "-"

// listsAtOnce is how many folders of a remote store are listed side by side.
const listsAtOnce = 16

var errOnlyStaged = vfs.Error(fs.ErrNotExist, "no output has been published there: wait for its job or, if that has died, run it again")

// FileCost is about the most that an input's list takes on the heap for each file.
const FileCost = 400

// A File is a plain file, a pipe or a device.
type File struct {
	// Name starts as the user's path does.
	Name string
	// Path is absolute, unless the file is a stream.
	Path string
	Info vfs.Info
	// Blank marks a part of no bytes that a finished job left, which stands for no records in any format.
	Blank bool
	// Named marks a file that the user named outright.
	Named bool
	// Partition is the column=value folders that it lies in, as in "year=2026/city=Oslo".
	Partition string
}

// Stream reports whether the file is a pipe or a device, which can be read only once.
func (f File) Stream() bool { return f.Info.Type != 0 }

// IsDescriptor reports whether a path stands for a file that this process has open.
func IsDescriptor(path string) bool {
	return strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

// Found is what some paths stand for.
type Found struct {
	// Files come in name order, each once.
	Files []File
	// Folders are the resolved paths of the folders that were read whole.
	Folders []string
}

// Files finds the files at paths. Each is a file, a folder, a glob or "-".
// A path that matches nothing is an error that matches fs.ErrNotExist.
// With plain, the files of tables, and of other tools' unfinished outputs, are taken as they are.
// A partition that a filter rejects is not listed.
func Files(ctx context.Context, paths []string, plain bool, filters ...Filter) (Found, error) {
	f := finder{
		plain: plain, filters: filters, ctx: ctx, hold: budget.HoldIn(ctx), listed: map[string][]vfs.Info{}, walked: map[string]bool{},
		tables: map[string]*table.Table{}, progress: map[string]progress{}, watched: map[string]watch{}, strays: map[string]map[string]bool{},
	}
	defer f.hold.Release()
	for _, path := range paths {
		if err := f.find(path); err != nil {
			return Found{}, cmp.Or(f.Err, err)
		}
	}
	slices.SortStableFunc(f.Files, func(a, b File) int { return cmp.Compare(a.Name, b.Name) })
	f.listed = nil
	err := cmp.Or(f.checkUnchanged(), f.dropRepeats())
	return f.Found, cmp.Or(f.Err, err)
}

type finder struct {
	Found
	vfs.Scout
	plain bool
	ctx   context.Context
	hold  budget.Hold
	// listed holds folders' entries in name order.
	listed  map[string][]vfs.Info
	filters []Filter
	// rejected counts the folders that the filters have passed over.
	rejected int
	// walked tells, of each folder that was walked, whether it gave files, or might have but for a filter.
	walked   map[string]bool
	tables   map[string]*table.Table
	progress map[string]progress
	watched  map[string]watch
	// strays holds, by folder, the names that Databricks would not read.
	strays map[string]map[string]bool
}

func (f *finder) find(path string) (err error) {
	if path == Stdin || path == "/dev/stdin" {
		f.Files = append(f.Files, File{Name: "standard input", Path: Stdin, Info: vfs.Info{Type: fs.ModeNamedPipe}})
		return nil
	}
	f.Store, err = vfs.For(f.ctx, path)
	if err != nil {
		return err
	}
	info, err := f.Store.Stat(f.ctx, path)
	switch {
	case err == nil:
		return f.addNamed(path, path, info)
	case hasPattern(path) && vfs.Absent(err):
		return f.glob(path)
	}
	return Blame(path, err)
}

// Blame puts the user's name for a file before an error, in place of the store's.
func Blame(name string, err error) error {
	if inner, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapped one is part of a longer story
		err = inner.Err
	}
	shown, _ := vfs.Screen(name)
	return fmt.Errorf("%s: %w", shown, err)
}

// addNamed adds what a name stands for, of which the user wrote out the start, or all.
func (f *finder) addNamed(name, written string, info vfs.Info) (err error) {
	if info.Type == 0 && IsDescriptor(name) {
		info.Type = fs.ModeIrregular // it may have no other name, as a shell's here-document has none
	}
	file := File{Name: name, Path: name, Info: info, Named: !info.Type.IsDir() && name == written}
	if kept, err := f.enter(&file, partitionsOf(lo.Ternary(info.Type.IsDir(), name, vfs.Dir(name)), written)...); !kept {
		return err
	}
	if info.Type == 0 || info.Type.IsDir() {
		file.Path, err = f.Store.Resolve(f.ctx, name)
		if err != nil {
			return Blame(name, err)
		}
	}
	if info.Type.IsDir() {
		err := f.walk(file)
		if err == nil && f.onlyStaged(file.Path) {
			return fmt.Errorf("%s: %w", name, errOnlyStaged)
		}
		return err
	}
	f.Files = append(f.Files, file)
	return nil
}

// add adds what a folder holds or a glob matches.
func (f *finder) add(file File) error {
	switch {
	case file.Info.Type.IsDir():
		return f.walk(file)
	case file.Info.Type&fs.ModeSymlink != 0:
		return fmt.Errorf("%s: the link leads nowhere: %w", file.Name, fs.ErrNotExist)
	case strings.HasSuffix(file.Name, "._COPYING_") && !f.plain:
		return fmt.Errorf("%s is a copy that Hadoop has not finished: wait for it, remove it, or %s", file.Name, readPlainly)
	}
	dir := vfs.Dir(file.Path)
	if err := f.checkPlain(file.Name, dir); err != nil {
		return err
	}
	if err := f.checkCommitted(file); err != nil {
		return err
	}
	file.Blank = file.Info.Type == 0 && file.Info.Size == 0 && (f.plain || f.progressOf(dir).finished)
	f.Files = append(f.Files, file)
	return nil
}

// walk adds a folder's visible files. No folder is walked twice, so a loop of links ends.
func (f *finder) walk(folder File) error {
	if _, again := f.walked[folder.Path]; again {
		return nil
	}
	f.walked[folder.Path] = true
	f.Folders = append(f.Folders, folder.Path)
	rejected := f.rejected
	entries, err := f.entries(folder, visible)
	if err != nil {
		return err
	}
	if err := f.checkPlain(folder.Name, folder.Path); err != nil {
		return err
	}
	if around := f.tableOf(folder.Path); around != nil {
		log := around.Log()
		entries = slices.DeleteFunc(entries, func(entry File) bool { return entry.Path == log })
	}
	f.listAhead(entries)
	f.Files = slices.Grow(f.Files, len(entries))
	for _, entry := range entries {
		if entry.Info.Type&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return fmt.Errorf("%s: a pipe, socket or device in a folder is not read: name it outright, or move it", entry.Name)
		}
		if err := f.add(entry); err != nil {
			return err
		}
	}
	f.walked[folder.Path] = f.rejected > rejected || slices.ContainsFunc(entries, func(entry File) bool { return !entry.Info.Type.IsDir() || f.walked[entry.Path] })
	if !f.walked[folder.Path] {
		return f.checkHidden(folder, "*")
	}
	return nil
}

// entries returns the wanted part of a folder in name order, with the paths of its folders resolved.
func (f *finder) entries(folder File, wanted func(vfs.Info) bool) ([]File, error) {
	if err := f.watchDatasets(folder.Path); err != nil {
		return nil, err
	}
	infos, err := f.list(folder)
	if err != nil {
		return nil, err
	}
	if err := f.checkFinished(folder, infos); err != nil {
		return nil, err
	}
	count := lo.CountBy(infos, wanted)
	f.hold.Force(budget.OnHeap(FileCost * int64(len(f.Files)+count)))
	entries := make([]File, 0, count)
	for i, info := range infos {
		if !wanted(info) {
			continue
		}
		entry := File{Name: vfs.Join(folder.Name, info.Name), Path: vfs.Join(folder.Path, info.Name), Info: info, Partition: folder.Partition}
		// A listing may be huge, so what is the same is held once.
		entry.Info.Name = entry.Path[len(entry.Path)-len(info.Name):]
		infos[i].Name = entry.Info.Name
		entry.Name = lo.Ternary(entry.Name == entry.Path, entry.Path, entry.Name)
		if info.Type&(fs.ModeDir|fs.ModeSymlink) != 0 && isPartition(info.Name) {
			if kept, err := f.enter(&entry, info.Name); err != nil {
				return nil, err
			} else if !kept {
				continue
			}
		}
		if info.Type.IsDir() {
			entry.Path, err = f.Store.Resolve(f.ctx, entry.Path)
			if err != nil {
				return nil, Blame(entry.Name, err)
			}
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (f *finder) list(folder File) ([]vfs.Info, error) {
	if infos, ok := f.listed[folder.Path]; ok {
		return infos, nil
	}
	if err := f.ctx.Err(); err != nil {
		return nil, err
	}
	infos, err := f.fetch(f.ctx, folder)
	if err != nil {
		return nil, Blame(cmp.Or(folder.Name, "."), err)
	}
	f.listed[folder.Path] = infos
	return infos, nil
}

// fetch asks the store for a folder's entries.
func (f *finder) fetch(ctx context.Context, folder File) ([]vfs.Info, error) {
	infos, err := f.Store.List(vfs.WithBareFolders(ctx), folder.Path)
	if errors.Is(err, fs.ErrNotExist) && holds(f.listed[vfs.Dir(folder.Path)], vfs.Base(folder.Path)) {
		// This must not pass for an input that is absent, which a program may skip.
		return nil, errors.New("the folder was listed, and now cannot be found: if something has just removed it, run the job again")
	}
	slices.SortFunc(infos, func(a, b vfs.Info) int { return cmp.Compare(a.Name, b.Name) })
	return infos, err
}

// lookUp returns the entry of a name in a folder that has been listed, or the zero Info.
func lookUp(entries []vfs.Info, name string) vfs.Info {
	if i, found := slices.BinarySearchFunc(entries, name, func(entry vfs.Info, name string) int { return cmp.Compare(entry.Name, name) }); found {
		return entries[i]
	}
	return vfs.Info{}
}

func holds(entries []vfs.Info, name string) bool { return lookUp(entries, name).Name != "" }

// listAhead lists remote folders side by side. One that fails is tried again when its turn comes.
func (f *finder) listAhead(entries []File) {
	folders := lo.Filter(entries, func(entry File, _ int) bool {
		return entry.Info.Type.IsDir() && vfs.Scheme(entry.Path) != "" && f.listed[entry.Path] == nil
	})
	lists := make([][]vfs.Info, len(folders))
	group, ctx := errgroup.WithContext(f.ctx)
	group.SetLimit(listsAtOnce)
	for i, folder := range folders {
		group.Go(func() (err error) {
			lists[i], err = f.fetch(ctx, folder)
			return err
		})
	}
	if group.Wait() == nil {
		for i, folder := range folders {
			f.listed[folder.Path] = lists[i]
		}
	}
}

// dropRepeats keeps the first name of each file. Only local files that share an
// ID can be links to one another, so only those are resolved.
func (f *finder) dropRepeats() error {
	sharing := lo.CountValuesBy(f.Files, func(file File) string { return file.Info.ID })
	for i, file := range f.Files {
		if sharing[file.Info.ID] > 1 && !file.Stream() && vfs.Scheme(file.Path) == "" {
			path, err := vfs.Local(f.ctx).Resolve(f.ctx, file.Path)
			if err != nil {
				return Blame(file.Name, err)
			}
			f.Files[i].Path = path
		}
	}
	seen := make(map[string]bool, len(f.Files))
	f.Files = slices.DeleteFunc(f.Files, func(file File) bool {
		again := seen[file.Path]
		seen[file.Path] = true
		return again
	})
	return nil
}
