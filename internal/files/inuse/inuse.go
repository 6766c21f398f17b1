// Package inuse finds which of a job's paths an output would overlap. The paths are
// resolved and indexed once for all of the job's outputs.
package inuse

import (
	"context"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
)

// Paths are all that a job reads and writes.
type Paths struct {
	// ring is the outputs, the inputs and the outputs again, so that all paths but one output's lie side by side.
	ring    []string
	outputs int

	mu       sync.Mutex
	byScheme map[string]*index
}

// New returns a job's paths.
func New(inputs, outputs []string) *Paths {
	return &Paths{ring: slices.Concat(outputs, inputs, outputs), outputs: len(outputs), byScheme: map[string]*index{}}
}

// Forget drops the paths, which are many, once no output will ask. A context from [Paths.Besides] may live on.
func (p *Paths) Forget() { p.ring, p.byScheme = nil, nil }

// A view is the paths as one output sees them. Own is its place among them, or -1.
type view struct {
	*Paths
	own int
}

type viewKey struct{}

// Besides returns all paths but the ith output's, or all for -1, and a context in which [Find] knows them.
func (p *Paths) Besides(ctx context.Context, i int) (context.Context, []string) {
	return context.WithValue(ctx, viewKey{}, view{p, i}), p.besides(i)
}

func (p *Paths) besides(own int) []string {
	return slices.Clip(p.ring[own+1 : len(p.ring)-p.outputs+max(own, 0)])
}

// An Overlap is a path in use that a destination lies inside, or holds, or both if they are the same.
type Overlap struct {
	Path          string
	Inside, Holds bool
}

// Find returns one of the used paths that a destination overlaps, or nil. The destination has been resolved by its store.
// With aliases, it is a local one that exists, and so may have a second name that is no link.
func Find(ctx context.Context, used []string, store vfs.FS, destination string, aliases bool) (*Overlap, error) {
	v, _ := ctx.Value(viewKey{}).(view)
	if len(used) == 0 {
		return nil, nil
	}
	if v.Paths == nil || v.ring == nil || len(v.besides(v.own)) != len(used) || &v.besides(v.own)[0] != &used[0] {
		v = view{New(used, nil), -1}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	x, err := v.indexOf(ctx, store, vfs.Scheme(destination))
	if err != nil {
		return nil, err
	}
	names := []string{destination}
	if aliases {
		names = append(names, x.aliasesOf(destination)...)
	}
	x.unidentified = append(x.unidentified, destination) // Its claim may make folders.
	for _, name := range names {
		if path, found := v.other(x, name, false); found {
			return &Overlap{path, true, true}, nil
		}
		if path, found := v.other(x, name, true); found {
			return &Overlap{path, false, true}, nil
		}
	}
	for dir := range upFrom(destination) {
		if path, found := v.other(x, dir, false); found {
			return &Overlap{path, true, false}, nil
		}
	}
	return nil, nil
}

// other returns the first path, not the view's own, that has a name or else lies inside it.
func (v view) other(x *index, name string, inside bool) (path string, found bool) {
	start, first := key(name), len(v.ring)
	if inside {
		start = strings.TrimSuffix(vfs.Join(name, "x"), "x")
	}
	i, _ := slices.BinarySearchFunc(x.sorted, start, func(e entry, start string) int { return strings.Compare(e.key, start) })
	for _, e := range x.sorted[i:] {
		if !strings.HasPrefix(e.key, start) || !inside && e.key != start {
			break
		}
		if e.place != v.own {
			first = min(first, e.place)
		}
	}
	return lo.NthOrEmpty(v.ring, first), first < len(v.ring)
}

// An index has the resolved paths of one kind of store.
type index struct {
	sorted []entry
	// identified are local files and folders by their IDs. Those of unidentified paths are yet to be added.
	identified   map[string][]string
	seen         map[string]bool
	unidentified []string
}

// An entry is a resolved path, and its place in the ring.
type entry struct {
	key   string
	place int
}

func (p *Paths) indexOf(ctx context.Context, store vfs.FS, scheme string) (*index, error) {
	if x := p.byScheme[scheme]; x != nil {
		return x, nil
	}
	x := &index{identified: map[string][]string{}, seen: map[string]bool{}}
	for i, path := range p.besides(-1) {
		if _, local := vfs.LocalPath(path); local != (scheme == "") || !local && vfs.StoreScheme(path) != scheme {
			continue
		}
		resolved, err := store.Resolve(ctx, path)
		if err != nil {
			return nil, err
		}
		if resolved == path {
			resolved = path // Its bytes are then held once.
		}
		x.sorted, x.unidentified = append(x.sorted, entry{key(resolved), i}), append(x.unidentified, resolved)
	}
	slices.SortFunc(x.sorted, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	p.byScheme[scheme] = x
	return x, nil
}

// aliasesOf returns the names, of paths and the folders that hold them, that lead to the same file or folder as a local name.
func (x *index) aliasesOf(name string) []string {
	for _, path := range x.unidentified {
		for name := range upFrom(path) {
			if x.seen[name] {
				break
			}
			if info, err := os.Stat(name); err == nil {
				id := vfs.FileID(info)
				x.seen[name], x.identified[id] = true, append(x.identified[id], name)
			}
		}
	}
	x.unidentified = nil
	info, err := os.Stat(name)
	if err != nil {
		return nil
	}
	return lo.Filter(x.identified[vfs.FileID(info)], func(other string, _ int) bool { return vfs.SameFile(name, other) })
}

// upFrom yields a name, and then each folder that holds it.
func upFrom(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(name) && vfs.Dir(name) != name {
			name = vfs.Dir(name)
		}
	}
}

func key(name string) string { return strings.TrimSuffix(name, "/") }
