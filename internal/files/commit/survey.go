package commit

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/thence/thence/internal/files/table"
	"github.com/thence/thence/internal/files/vfs"
)

// contents is what a destination holds.
type contents struct {
	// marked says that it has its _SUCCESS, which is not among the files.
	marked bool
	files  []found
}

// A found is a file at the destination, or a folder that was not looked into.
type found struct {
	entry
	// folder is the column=value folders that its name starts with.
	folder string
	role
}

func (c *contents) parts() []found {
	return lo.Filter(c.files, func(file found, _ int) bool { return file.part })
}

// survey lists the destination. It stops at the first thing that is in the job's way, so a wrong path costs little.
func (c *Commit) survey(ctx context.Context) (*contents, error) {
	there, scout := &contents{}, &vfs.Scout{Store: c.store}
	return there, c.walk(ctx, c.path, func(dir string, infos []vfs.Info) (inner []string, _ error) {
		holdsFolder := func(name string) bool {
			return slices.ContainsFunc(infos, func(info vfs.Info) bool { return info.Name == name && info.Type.IsDir() })
		}
		if found := table.At(ctx, scout, vfs.Join(c.path, dir), holdsFolder); found != nil {
			return nil, c.errTable(found)
		}
		if dir == "" {
			others := slices.DeleteFunc(slices.Clone(infos), func(info vfs.Info) bool { return info.Name == SuccessFile && info.Type.IsRegular() })
			there.marked, infos = len(others) < len(infos), others
			if !there.marked && holdsFolder(hadoopStaging) && c.Replaces != Dataset {
				return nil, refusal(fmt.Sprintf("%s holds %s and no %s: wait for the job that is writing it, or remove what that job left", c.Path, hadoopStaging, SuccessFile))
			}
		}
		for _, info := range infos {
			file := found{entry: entry{Name: path.Join(dir, info.Name), Size: info.Size}}
			var rest string
			file.folder, rest = splitPartition(path.Join(dir, info.Name) + lo.Ternary(info.Type.IsDir(), "/", ""))
			file.role = roleOf(rest, file.folder != "", c.Format)
			switch {
			case c.Replaces == Partitions && file.hidden:
			case info.Type.IsDir() && (rest == "" || file.part || !c.renames): // Only its files show that an object store's folder is there.
				inner = append(inner, info.Name)
			case file.foreign && (c.Replaces != Partitions || strings.Contains(rest, "/")):
				return nil, c.errForeign(file, there.marked)
			default:
				there.files = append(there.files, file)
			}
		}
		return inner, scout.Err
	})
}

func (c *Commit) errForeign(file found, marked bool) error {
	if !marked && c.Replaces <= Output {
		return refusal(fmt.Sprintf("%s already exists, and holds %s but no %s: only an earlier output is ever replaced", c.Path, file.Name, SuccessFile))
	}
	return refusal(fmt.Sprintf("%s already exists and holds %s, which is not named as a job's files are: move that away, or name another output", c.Path, file.Name))
}

// walk shows visit the entries of root in name order, then those of the folders that it
// returns, and so on. It lists the folders of one depth side by side.
func (c *Commit) walk(ctx context.Context, root string, visit func(dir string, infos []vfs.Info) (inner []string, _ error)) error {
	for level := []string{""}; len(level) > 0; {
		lists := make([][]vfs.Info, len(level))
		err := sideBySide(ctx, lo.Range(len(level)), func(i int) (err error) {
			lists[i], err = c.list(ctx, vfs.Join(root, level[i]))
			return err
		})
		if err != nil {
			return err
		}
		var next []string
		for i, dir := range level {
			slices.SortFunc(lists[i], func(a, b vfs.Info) int { return cmp.Compare(a.Name, b.Name) })
			inner, err := visit(dir, lists[i])
			if err != nil {
				return err
			}
			next = append(next, lo.Map(inner, func(name string, _ int) string { return path.Join(dir, name) })...)
		}
		level = next
	}
	return nil
}

// sideBySide acts on several items at once. After a failure it starts no more, but
// lets those under way finish, so that none takes effect later.
func sideBySide[T any](ctx context.Context, items []T, act func(T) error) error {
	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, item := range items {
		if stopped.Err() != nil {
			return cmp.Or(group.Wait(), ctx.Err())
		}
		group.Go(func() error { return act(item) })
	}
	return group.Wait()
}
