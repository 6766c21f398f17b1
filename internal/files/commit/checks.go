package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/inuse"
	"github.com/thence/thence/internal/files/table"
	"github.com/thence/thence/internal/files/vfs"
)

// checkOverlap refuses a destination that is, holds or lies inside a path in use.
func (c *Commit) checkOverlap(ctx context.Context) error {
	aliases := false
	if c.local() {
		info, err := c.stat(ctx, c.path)
		if err != nil {
			return err
		}
		aliases = info != nil
	}
	used, err := inuse.Find(ctx, c.InUse, c.store, c.path, aliases)
	c.InUse = nil // They may be many, and the commit lasts as long as the job.
	relation := "is"
	switch {
	case used == nil:
		return err
	case !used.Inside:
		relation = "holds"
	case !used.Holds:
		relation = "lies inside"
	case used.Path != c.Path: // the message gives both spellings
	case c.local() && !aliases: // nothing is there, so it is no input
		return fmt.Errorf("two outputs have the path %s: give each its own", c.Path)
	default:
		return fmt.Errorf("two outputs, or an output and an input, have the path %s: give each its own", c.Path)
	}
	return fmt.Errorf("the output %s %s %s, which this job also reads or writes", c.Path, relation, used.Path)
}

// checkNoTable refuses a destination inside a table, whose log would not know of the new files.
func (c *Commit) checkNoTable(ctx context.Context) error {
	scout := &vfs.Scout{Store: c.store}
	for dir := c.path; vfs.Dir(dir) != dir; {
		dir = vfs.Dir(dir)
		if found := table.At(ctx, scout, dir, func(name string) bool { return scout.Stat(ctx, vfs.Join(dir, name)).Type.IsDir() }); found != nil {
			return c.errTable(found)
		}
	}
	return scout.Err
}

func (c *Commit) errTable(found *table.Table) error {
	return refusal(fmt.Sprintf("%s would change the files of %v without its log: name an output elsewhere", c.Path, found))
}

// inspect returns what is at the destination, or nil if there is nothing. It refuses
// all that it can without knowing which partitions the job writes.
func (c *Commit) inspect(ctx context.Context) (*contents, error) {
	info, err := c.stat(ctx, c.path)
	if info == nil {
		return nil, err
	}
	switch {
	case c.File && info.Type.IsDir():
		return nil, refusal(c.Path + " is a folder, and this output is one file")
	case !c.File && info.Type.IsRegular():
		return nil, refusal(c.Path + " is a file, and this output is a folder")
	case info.Type&^fs.ModeDir != 0:
		return nil, refusal(c.Path + " is neither a plain file nor a folder")
	case c.local() && vfs.IsMountPoint(c.path):
		return nil, refusal(c.Path + " is a mount point, which cannot be replaced: name something inside it")
	}
	there := &contents{files: []found{{entry: entry{Size: info.Size}}}}
	if !c.File {
		there, err = c.survey(ctx, c.Replaces.shares())
		if err != nil {
			return nil, err
		}
		if !c.renames && !there.marked && len(there.files) == 0 {
			return nil, nil // It is only a prefix.
		}
	}
	return there, c.checkScope(ctx, there)
}

const wholeDataset = "io.ReplaceDataset() to replace the whole dataset"

func (c *Commit) checkScope(ctx context.Context, there *contents) error {
	parts := there.parts()
	partitioned := slices.ContainsFunc(parts, func(part found) bool { return part.folder != "" })
	misfit, otherColumns := lo.Find(parts, func(part found) bool { return !lo.T2(c.partition(part.folder)).B })
	switch {
	case c.Replaces == Dataset:
		return nil
	case otherColumns && (partitioned || c.Replaces.shares()):
		return refusal(fmt.Sprintf("%s already exists with other partition columns than this output's, as in %s: name another output, or give this one %s",
			c.Path, misfit.Name, wholeDataset))
	case c.Replaces.shares():
		return c.checkFormat(ctx, parts)
	case len(parts) > 0 && !there.marked:
		return c.offerOptions(ctx, parts, c.Path+" already exists, and holds files but no "+SuccessFile)
	case c.Replaces == Output:
		return nil
	case partitioned:
		return c.offerOptions(ctx, parts, c.Path+" already exists, and -overwrite would have to write each of its partitions again")
	}
	return refusal(c.Path + " already exists: replace it with -overwrite (the option chain.Overwrite), or name another output")
}

// offerOptions returns a refusal that names the options which would get past it.
func (c *Commit) offerOptions(ctx context.Context, parts []found, reason string) error {
	options := wholeDataset
	if c.Levels != nil && parts[0].folder != "" {
		err := c.checkFormat(ctx, parts)
		if err == nil {
			options = "io.ReplacePartitions() to replace only the partitions that it writes, io.Append() to add to them, or " + options
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return refusal(reason + ": give the output " + options)
}
