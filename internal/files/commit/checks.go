package commit

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/thence/thence/internal/files/vfs"
)

// checkOverlap refuses a destination that is, holds or lies inside a path in use.
func (s *site) checkOverlap(ctx context.Context) error {
	aliases := false
	if s.local() {
		info, err := s.stat(ctx, s.path)
		if err != nil {
			return err
		}
		aliases = info != nil
	}
	compared := map[string]bool{}
	for _, used := range s.InUse {
		if _, local := vfs.LocalPath(used); local != s.local() || !local && vfs.Scheme(used) != vfs.Scheme(s.Path) {
			continue
		}
		resolved, err := s.store.Resolve(ctx, used)
		if err != nil {
			return err
		}
		inside, holds := vfs.Within(s.path, resolved), vfs.Within(resolved, s.path)
		// What would be replaced may have a second name that is no link.
		for name := resolved; aliases && !holds && !compared[name]; name = vfs.Dir(name) {
			compared[name] = true
			holds = vfs.SameFile(name, s.path)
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
		case used != s.Path: // the message gives both spellings
		case s.local() && !aliases: // nothing is there, so it is no input
			return fmt.Errorf("two outputs have the path %s: give each its own", s.Path)
		default:
			return fmt.Errorf("two outputs, or an output and an input, have the path %s: give each its own", s.Path)
		}
		return fmt.Errorf("the output %s %s %s, which this job also reads or writes", s.Path, relation, used)
	}
	return nil
}

// earlierOutput returns what the job would replace, or nil if there is nothing.
// It refuses whatever may not be replaced.
func (s *site) earlierOutput(ctx context.Context) (*vfs.Info, error) {
	info, err := s.stat(ctx, s.path)
	if info == nil {
		return nil, err
	}
	switch {
	case s.File && info.Type.IsDir():
		return nil, refusal(s.Path + " is a folder, and this output is one file")
	case !s.File && info.Type.IsRegular():
		return nil, refusal(s.Path + " is a file, and this output is a folder")
	case info.Type&^fs.ModeDir != 0:
		return nil, refusal(s.Path + " is neither a plain file nor a folder")
	case s.local() && vfs.IsMountPoint(s.path):
		return nil, refusal(s.Path + " is a mount point, which cannot be replaced: name something inside it")
	}
	if !s.File {
		entries, err := s.store.List(ctx, s.path)
		if err != nil {
			return nil, err
		}
		if len(entries) > 0 && !slices.ContainsFunc(entries, isSuccessFile) {
			return nil, s.errNoOutput()
		}
	}
	if !s.Overwrite {
		return nil, refusal(s.Path + " already exists: replace it with -overwrite (the option chain.Overwrite), or name another output")
	}
	return info, nil
}

func isSuccessFile(entry vfs.Info) bool { return entry.Name == SuccessFile && entry.Type.IsRegular() }

func (s *site) errNoOutput() error {
	return refusal(s.Path + " already exists, and holds files but no " + SuccessFile + ": only an earlier output is ever replaced")
}

// same reports whether two looks at a name found one file or folder.
func same(a, b *vfs.Info) bool {
	return a != nil && b != nil && a.ID == b.ID && (a.ID != "" || a.ModTime.Equal(b.ModTime))
}
