package commit

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"path"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
)

// A Level is one of an output's partition columns. Its methods take the names of single folders, such as "day=1".
type Level interface {
	// Meaning gives all spellings of a value one text, with no slash. It reports false for another column.
	Meaning(name string) (string, bool)
	// Like spells a new folder in the manner of one that is there.
	Like(name, other string) string
	// Conflict refuses a dataset's parts, by their names, if their folders are of another type.
	Conflict(parts []string) error
}

// meaning gives all spellings of a folder one name. The folder may lack the inner levels.
func (c *Commit) meaning(folder string) (_ string, ok bool) {
	names := strings.Split(folder, "/")
	ok = len(names) <= len(c.Levels)
	for i := 0; ok && i < len(names); i++ {
		names[i], ok = c.Levels[i].Meaning(names[i])
	}
	return strings.Join(names, "/"), ok
}

// partition is meaning for a folder that has just the output's columns.
func (c *Commit) partition(folder string) (string, bool) {
	if folder == "" || strings.Count(folder, "/")+1 != len(c.Levels) {
		return "", folder == "" && len(c.Levels) == 0
	}
	return c.meaning(folder)
}

// owns reports whether a folder that has a meaning is, or may hold, a partition that the job owns.
func (c *Commit) owns(folder string) (owned bool, err error) {
	if c.Owns != nil {
		owned, err = c.Owns(folder)
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", vfs.Join(c.Path, folder), err)
	}
	return owned, nil
}

func (c *Commit) stagedFolders() []string {
	return lo.Without(lo.UniqMap(c.staged, func(file entry, _ int) string { return path.Dir(file.Name) }), ".")
}

// noteWritten fills c.written, and refuses a partition that is not the job's own.
func (c *Commit) noteWritten() error {
	c.written = map[string]bool{}
	for _, folder := range c.stagedFolders() {
		owned, err := c.owns(folder)
		if err != nil {
			return err
		}
		if !owned && c.Owns != nil {
			return fmt.Errorf("the job has records for %s, which the output's io.Partitions rejects: filter them out, or accept that partition to replace it too",
				vfs.Join(c.Path, folder))
		}
		for ; folder != "."; folder = path.Dir(folder) {
			c.written[lo.T2(c.meaning(folder)).A] = true
		}
	}
	return nil
}

// changes reports whether the job writes or owns a folder, or something inside it.
func (c *Commit) changes(folder string) (bool, error) {
	name, ok := c.meaning(folder)
	if !ok || c.written[name] {
		return ok, nil
	}
	return c.owns(folder)
}

// obsolete returns the files that the job replaces, now that its own are known.
func (c *Commit) obsolete(ctx context.Context, there *contents) (files []found, _ error) {
	if !c.Replaces.shares() && (c.Levels == nil || c.Replaces == Dataset) {
		return there.files, nil
	}
	var lost []string
	for _, file := range there.files {
		_, whole := c.partition(file.folder)
		changes, err := c.changes(file.folder)
		switch {
		case err != nil:
			return nil, err
		case whole && changes && c.Replaces != Append, checksum.ReplaceAllString(file.Name, "$1$2") == summaryFile:
			files = append(files, file)
		case file.part && file.folder != "":
			lost = append(lost, file.folder)
		}
	}
	if c.Replaces.shares() {
		return files, c.checkAllRows(ctx, files)
	}
	if lost := lo.Uniq(lost); len(lost) > 0 {
		return nil, c.offerOptions(ctx, there.parts(),
			fmt.Sprintf("-overwrite would remove %d of the partitions of %s, such as %s, which this job does not write", len(lost), c.Path, lost[0]))
	}
	return there.files, nil
}

// checkAllRows refuses to replace a file under a name of its writer's choosing, unless it is a part
// by its ending and its columns. Where those cannot be seen, it needs a number, as tools give.
func (c *Commit) checkAllRows(ctx context.Context, files []found) error {
	for _, file := range lo.Filter(files, func(file found, _ int) bool { return file.foreign }) {
		if !file.part || c.Conflict == nil && !strings.ContainsAny(path.Base(file.Name), "0123456789") {
			return c.errForeign(file, true)
		}
		if err := c.checkColumns(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

// place returns the staged files under the names that they take in a dataset that others write too. A folder keeps the spelling
// that it has, and parts take the others' ending, so that a glob for those finds them. Appended files sort
// after the folder's others, and their random tag never lets a name come back with other rows.
func (c *Commit) place(there *contents) ([]entry, error) {
	exists, spellings, atLevel := lo.Keyify(there.folders), map[string]string{}, make([][]string, len(c.Levels))
	for _, folder := range there.folders {
		if name, ok := c.meaning(folder); ok {
			level := strings.Count(folder, "/")
			spellings[name], atLevel[level] = folder, append(atLevel[level], path.Base(folder))
		}
	}
	var respell func(folder string) string
	respell = func(folder string) string {
		if folder == "." || lo.HasKey(exists, folder) {
			return folder
		}
		if spelling, ok := spellings[lo.T2(c.meaning(folder)).A]; ok {
			return spelling
		}
		name, level := path.Base(folder), strings.Count(folder, "/")
		for _, other := range spread(atLevel[level], spreadSamples) {
			name = c.Levels[level].Like(name, other)
		}
		return path.Join(respell(path.Dir(folder)), name)
	}
	prefix := partPrefix
	if c.Replaces == Append {
		last := lo.Max(lo.Map(there.files, func(file found, _ int) int {
			number, _ := strconv.Atoi(lo.LastOrEmpty(appended.FindStringSubmatch(path.Base(file.Name))))
			return number
		}))
		prefix = fmt.Sprintf("%sseq%08d-%08x-", partPrefix, last+1, rand.Uint32())
	}
	// Two of the job's own folders may be one partition, as the same time in two zones is. Only one of them moves.
	own := c.stagedFolders()
	taken, targets := lo.Keyify(own), map[string]string{}
	for _, folder := range own {
		if target := respell(folder); !lo.HasKey(taken, target) {
			targets[folder], taken[target] = target, struct{}{}
		}
	}
	model, _ := lo.Find(there.parts(), func(part found) bool { return part.format != c.Format && formatName(part.format) == c.Format })
	placed := lo.Map(c.staged, func(file entry, _ int) entry {
		folder := path.Dir(file.Name)
		name := strings.TrimPrefix(path.Base(file.Name), partPrefix)
		ending := name[strings.Index(name+".", "."):]
		name = strings.TrimSuffix(name, ending) + strings.Replace(ending, c.Format, cmp.Or(model.format, c.Format), 1)
		file.Name = path.Join(cmp.Or(targets[folder], folder), prefix+name)
		return file
	})
	return placed, c.checkCase(there, placed)
}

// checkCase refuses a partition that a file system which ignores case would merge with another.
func (c *Commit) checkCase(there *contents, placed []entry) error {
	folders := lo.KeyBy(there.folders, strings.ToLower)
	for _, file := range placed {
		for folder := path.Dir(file.Name); folder != "." && c.local(); folder = path.Dir(folder) {
			if other, ok := folders[strings.ToLower(folder)]; ok && other != folder && vfs.SameFile(vfs.Join(c.path, folder), vfs.Join(c.path, other)) {
				return refusal(fmt.Sprintf("%s cannot hold %s beside %s, since its file system ignores case", c.Path, folder, other))
			}
		}
	}
	return nil
}
