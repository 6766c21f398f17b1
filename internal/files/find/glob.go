package find

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/thence/thence/internal/files/vfs"
)

const (
	wildcards = "*?["
	// maxChoices bounds what the braces of one path expand to.
	maxChoices = 100_000
)

func hasPattern(path string) bool { return strings.ContainsAny(path, wildcards+"{") }

// A search is the state of one glob.
type search struct {
	*finder
	// written is the path up to its first pattern.
	written          string
	matches, choices int
	// seen holds where ** has been, so that a loop of links ends.
	seen map[visit]bool
	// passedOver is the error for a hidden file that an element would have matched.
	passedOver error
}

type visit struct {
	path string
	left int
}

func (f *finder) glob(path string) error {
	if vfs.Scheme(path) == "" {
		path = filepath.ToSlash(path)
	}
	start := strings.LastIndexByte(path[:strings.IndexAny(path, wildcards+`{\`)], '/') + 1
	base, pattern := path[:start], path[start:]
	if strings.HasSuffix(base, "://") {
		return fmt.Errorf("%s: a host or bucket cannot be a pattern", path)
	}
	s := search{finder: f, written: base}
	err := s.expand(base, pattern, true)
	if errors.Is(err, fs.ErrNotExist) && vfs.Scheme(base) != "" {
		if _, rootErr := f.Store.Stat(f.ctx, vfs.Root(base)); vfs.Absent(rootErr) {
			return Blame(path, rootErr) // which says that the bucket is missing
		}
	}
	return err
}

// expand matches a pattern under base, which is no pattern, and is empty or ends in a slash.
// Each choice in braces that come before any wildcard is required to match.
func (s *search) expand(base, pattern string, required bool) error {
	s.choices++
	if s.choices > maxChoices {
		return fmt.Errorf("%s%s: braces may give at most %d paths", base, pattern, maxChoices)
	}
	base, pattern, err := s.descend(base, pattern)
	if err != nil {
		return err
	}
	before := s.matches + s.rejected
	if prefix, choices, suffix := braces(pattern); choices != nil {
		for _, choice := range choices {
			if err := s.expand(base, prefix+choice+suffix, required && !strings.ContainsAny(prefix, wildcards)); err != nil {
				return err
			}
		}
	} else if err := s.matchUnder(base, pattern); err != nil {
		return err
	}
	if required && s.matches+s.rejected == before {
		return errors.Join(vfs.Error(fs.ErrNotExist, base+pattern+": no file matches"), s.passedOver)
	}
	return nil
}

// descend moves to base the leading elements that are no pattern, or that exist as they are written.
func (s *search) descend(base, pattern string) (newBase, rest string, err error) {
	for pattern != "" {
		element, after, more := strings.Cut(pattern, "/")
		if hasPattern(element) || strings.Contains(element, `\`) {
			if _, err := s.Store.Stat(s.ctx, base+element); vfs.Absent(err) {
				break
			} else if err != nil {
				return "", "", Blame(base+element, err)
			}
		}
		base, pattern = base+element, after
		if more {
			base += "/"
		}
	}
	return base, pattern, nil
}

// braces takes a pattern apart at its first braces. The choices are nil if it has none.
func braces(pattern string) (prefix string, choices []string, suffix string) {
	depth, start := 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[':
			i += max(strings.IndexByte(pattern[i:], ']'), 0)
		case c == '{':
			depth++
			if depth == 1 {
				prefix, start = pattern[:i], i+1
			}
		case depth == 1 && (c == ',' || c == '}'):
			choices, start = append(choices, pattern[start:i]), i+1
			if c == '}' {
				return prefix, choices, pattern[start:]
			}
		case depth > 1 && c == '}':
			depth--
		}
	}
	return "", nil, ""
}

func (s *search) matchUnder(base, pattern string) error {
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%s%s is no valid pattern, and as a name: %w", base, pattern, fs.ErrNotExist)
	}
	name := cmp.Or(base, ".")
	info, err := s.Store.Stat(s.ctx, name)
	switch {
	case vfs.Absent(err):
		return nil
	case err != nil:
		return Blame(name, err)
	case pattern == "":
		err := s.addNamed(name, s.written, info)
		if errors.Is(err, errOnlyStaged) {
			return nil
		}
		s.matches++
		return err
	}
	folder := File{Name: base, Info: info}
	if kept, err := s.enter(&folder, partitionsOf(base, s.written)...); !kept {
		return err
	}
	folder.Path, err = s.Store.Resolve(s.ctx, name)
	if err != nil {
		return Blame(name, err)
	}
	s.seen = map[visit]bool{}
	return s.match(folder, strings.Split(pattern, "/"))
}

// match adds what the elements of a pattern match under file.
func (s *search) match(file File, elements []string) error {
	switch {
	case len(elements) == 0:
		err := s.add(file)
		if !s.onlyStaged(file.Path) {
			s.matches++
		}
		return err
	case !file.Info.Type.IsDir():
		return nil
	}
	element, rest := elements[0], elements[1:]
	switch {
	case element == "", element == ".":
		return s.match(file, rest)
	case element == "..":
		return s.match(File{Name: vfs.Join(file.Name, element), Path: vfs.Dir(file.Path), Info: file.Info}, rest)
	case element == "**" && len(rest) > 0:
		return s.matchAtAnyDepth(file, elements)
	}
	rejected := s.rejected
	entries, err := s.entries(file, func(entry vfs.Info) bool {
		return (visible(entry) || hiddenName(element)) && (entry.Name == element || doublestar.MatchUnvalidated(element, entry.Name))
	})
	if err != nil {
		return err
	}
	if len(entries) == 0 && s.rejected == rejected {
		hidden := s.checkHidden(file, element)
		if hidden != nil && len(rest) == 0 && !slices.ContainsFunc(s.listed[file.Path], visible) {
			return hidden
		}
		s.passedOver = cmp.Or(s.passedOver, hidden)
	}
	return s.matchEach(entries, rest)
}

func (s *search) matchAtAnyDepth(folder File, elements []string) error {
	at := visit{folder.Path, len(elements)}
	if s.seen[at] {
		return nil
	}
	s.seen[at] = true
	if err := s.match(folder, elements[1:]); err != nil {
		return err
	}
	entries, err := s.entries(folder, visible)
	if err != nil {
		return err
	}
	return s.matchEach(entries, elements)
}

func (s *search) matchEach(entries []File, elements []string) error {
	s.listAhead(entries)
	for _, entry := range entries {
		if err := s.match(entry, elements); err != nil {
			return err
		}
	}
	return nil
}
