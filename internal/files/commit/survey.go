package commit

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/thence/thence/internal/files/table"
	"github.com/thence/thence/internal/files/vfs"
)

// A sparse survey enters so many of the unchanged folders at the top, and of those inside any other.
const outerSamples, innerSamples = 32, 2

// contents is what a destination holds.
type contents struct {
	// marked says that it has its _SUCCESS, which is not among the files.
	marked bool
	files  []found
	// folders are the column=value folders that were seen, at every level.
	folders []string
}

// A found is a file at the destination, or a folder that was not looked into.
type found struct {
	entry
	// folder is the column=value folders that its name starts with.
	folder string
	role
	id      string
	modTime time.Time
}

func (c *contents) parts() []found {
	return lo.Filter(c.files, func(file found, _ int) bool { return file.part })
}

// survey lists the destination. It stops at the first thing that is in the job's way, so a wrong path costs little.
// A sparse survey enters only a few of the partitions that the job does not change, so a big dataset costs little too.
func (c *Commit) survey(ctx context.Context, sparse bool) (*contents, error) {
	there, scout, skipped := &contents{}, &vfs.Scout{Store: c.store}, false
	err := c.walk(ctx, c.path, func(dir string, infos []vfs.Info) (inner []string, _ error) {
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
		var unchanged []string
		for _, info := range infos {
			file := found{entry: entry{Name: path.Join(dir, info.Name), Size: info.Size}, id: info.ID, modTime: info.ModTime}
			var rest string
			file.folder, rest = splitPartition(path.Join(dir, info.Name) + lo.Ternary(info.Type.IsDir(), "/", ""))
			file.role = roleOf(rest, file.folder != "" || c.Replaces == Append && c.Levels == nil, c.Format)
			switch {
			case c.Replaces.shares() && file.hidden, file.Name == HiddenInside:
			case info.Type.IsDir() && rest == "":
				there.folders = append(there.folders, file.folder)
				changes, err := c.changes(file.folder)
				if err != nil {
					return nil, err
				}
				if _, fits := c.meaning(file.folder); sparse && fits && !changes {
					unchanged = append(unchanged, info.Name)
				} else {
					inner = append(inner, info.Name)
				}
			case info.Type.IsDir() && (file.part || !c.renames): // Only its files show that an object store's folder is there.
				inner = append(inner, info.Name)
			case file.foreign && (!c.Replaces.shares() || strings.Contains(rest, "/")):
				return nil, c.errForeign(file, there.marked)
			default:
				there.files = append(there.files, file)
			}
		}
		samples := spread(unchanged, lo.Ternary(dir == "", outerSamples, innerSamples))
		skipped = skipped || len(samples) < len(unchanged)
		return append(inner, samples...), scout.Err
	})
	if err == nil && skipped && !slices.ContainsFunc(there.files, func(file found) bool { return file.part && file.Size > 0 }) {
		return c.survey(ctx, false)
	}
	return there, err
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
