package commit

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/thence/thence/internal/files/vfs"
)

// checkOverlap refuses a destination that is, holds or lies inside a path in use.
func (l *location) checkOverlap(ctx context.Context) error {
	aliases := false
	if l.local() {
		info, err := l.stat(ctx, l.path)
		if err != nil {
			return err
		}
		aliases = info != nil
	}
	compared := map[string]bool{}
	for _, used := range l.InUse {
		if _, local := vfs.LocalPath(used); local != l.local() || !local && vfs.Scheme(used) != vfs.Scheme(l.Path) {
			continue
		}
		resolved, err := l.store.Resolve(ctx, used)
		if err != nil {
			return err
		}
		inside, holds := vfs.Within(l.path, resolved), vfs.Within(resolved, l.path)
		// What would be replaced may have a second name that is no link.
		for name := resolved; aliases && !holds && !compared[name]; name = vfs.Dir(name) {
			compared[name] = true
			holds = vfs.SameFile(name, l.path)
			inside = inside || holds && name == resolved
		}
		relation := "is"
		switch {
		case !inside && !holds:
			continue
		case !inside:
			relation = "holds"
		case !holds:
			relation = "lies inside"
		case used != l.Path: // the message gives both spellings
		case l.local() && !aliases: // nothing is there, so it is no input
			return fmt.Errorf("two outputs have the path %s: give each its own", l.Path)
		default:
			return fmt.Errorf("two outputs, or an output and an input, have the path %s: give each its own", l.Path)
		}
		return fmt.Errorf("the output %s %s %s, which this job also reads or writes", l.Path, relation, used)
	}
	return nil
}

// earlierOutput returns what the job would replace, or nil if there is nothing.
// It refuses whatever may not be replaced.
func (l *location) earlierOutput(ctx context.Context) (*vfs.Info, error) {
	info, err := l.stat(ctx, l.path)
	if info == nil {
		return nil, err
	}
	switch {
	case l.File && info.Type.IsDir():
		return nil, refusal(l.Path + " is a folder, and this output is one file")
	case !l.File && info.Type.IsRegular():
		return nil, refusal(l.Path + " is a file, and this output is a folder")
	case info.Type&^fs.ModeDir != 0:
		return nil, refusal(l.Path + " is neither a plain file nor a folder")
	case l.local() && vfs.IsMountPoint(l.path):
		return nil, refusal(l.Path + " is a mount point, which cannot be replaced: name something inside it")
	}
	if !l.File {
		entries, err := l.store.List(ctx, l.path)
		if err != nil {
			return nil, err
		}
		if len(entries) > 0 && !slices.ContainsFunc(entries, isSuccessFile) {
			return nil, l.errNoOutput()
		}
	}
	if !l.Overwrite {
		return nil, refusal(l.Path + " already exists: replace it with -overwrite (the option chain.Overwrite), or name another output")
	}
	return info, nil
}

func isSuccessFile(entry vfs.Info) bool { return entry.Name == SuccessFile && entry.Type.IsRegular() }

func (l *location) errNoOutput() error {
	return refusal(l.Path + " already exists, and holds files but no " + SuccessFile + ": only an earlier output is ever replaced")
}

// sameFile reports whether two looks at a name found one file or folder.
func sameFile(a, b *vfs.Info) bool {
	return a != nil && b != nil && a.ID == b.ID && (a.ID != "" || a.ModTime.Equal(b.ModTime))
}
