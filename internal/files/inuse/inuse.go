// Package inuse finds which of a job's paths an output would overlap. The paths are
// resolved and indexed once for all of the job's outputs.
package inuse

import (
	"context"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"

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

// A view is the paths as one output sees them. Own is its place among them, or -1.
type view struct {
	*Paths
	own    int
	others []string
}

type viewKey struct{}

// Besides returns all paths but the ith output's, or all for -1, and a context in which [Find] knows them.
func (p *Paths) Besides(ctx context.Context, i int) (context.Context, []string) {
	v := p.view(i)
	return context.WithValue(ctx, viewKey{}, v), v.others
}

func (p *Paths) view(own int) view {
	return view{p, own, slices.Clip(p.ring[own+1 : len(p.ring)-p.outputs+max(own, 0)])}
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
	if len(v.others) != len(used) || &v.others[0] != &used[0] {
		v = New(used, nil).view(-1)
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
	other := func(paths []int) int { return slices.IndexFunc(paths, func(i int) bool { return i != v.own }) }
	for _, name := range names {
		if at := x.at[key(name)]; other(at) >= 0 {
			return &Overlap{v.ring[at[other(at)]], true, true}, nil
		}
		if within := x.within[key(name)]; other(within) >= 0 {
			return &Overlap{v.ring[within[other(within)]], false, true}, nil
		}
	}
	for dir := range upFrom(destination) {
		if at := x.at[key(dir)]; other(at) >= 0 {
			return &Overlap{v.ring[at[other(at)]], true, false}, nil
		}
	}
	return nil, nil
}

// An index has the resolved paths of one kind of store.
type index struct {
	// at gives the paths that have a name, by their places in the ring. within gives the first
	// two that have it or lie inside it, which are enough for one not to be the asking output's own.
	at, within map[string][]int
	// identified are local files and folders by their IDs. Those of unidentified paths are yet to be added.
	identified   map[string][]file
	seen         map[string]bool
	unidentified []string
}

type file struct {
	name string
	info fs.FileInfo
}

func (p *Paths) indexOf(ctx context.Context, store vfs.FS, scheme string) (*index, error) {
	if x := p.byScheme[scheme]; x != nil {
		return x, nil
	}
	x := &index{at: map[string][]int{}, within: map[string][]int{}, identified: map[string][]file{}, seen: map[string]bool{}}
	for i, path := range p.view(-1).others {
		if _, local := vfs.LocalPath(path); local != (scheme == "") || !local && vfs.StoreScheme(path) != scheme {
			continue
		}
		resolved, err := store.Resolve(ctx, path)
		if err != nil {
			return nil, err
		}
		x.at[key(resolved)], x.unidentified = append(x.at[key(resolved)], i), append(x.unidentified, resolved)
		for name := range upFrom(resolved) {
			if len(x.within[key(name)]) == 2 {
				break
			}
			x.within[key(name)] = append(x.within[key(name)], i)
		}
	}
	p.byScheme[scheme] = x
	return x, nil
}

// aliasesOf returns the names, of paths and the folders that hold them, that lead to the same file or folder as a local name.
func (x *index) aliasesOf(name string) (aliases []string) {
	for _, path := range x.unidentified {
		for name := range upFrom(path) {
			if x.seen[name] {
				break
			}
			if info, err := os.Stat(name); err == nil {
				id := vfs.FileID(info)
				x.seen[name], x.identified[id] = true, append(x.identified[id], file{name, info})
			}
		}
	}
	x.unidentified = nil
	info, err := os.Stat(name)
	if err != nil {
		return nil
	}
	for _, other := range x.identified[vfs.FileID(info)] {
		if os.SameFile(info, other.info) {
			aliases = append(aliases, other.name)
		}
	}
	return aliases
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
