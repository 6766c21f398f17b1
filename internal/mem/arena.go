package mem

import (
	"reflect"

	"github.com/thence/thence/internal/mem/footprint"
)

// Arenas are those of one decoder. An element keeps alive all that the others of its allocation
// refer to, so the decoder counts the bytes that it makes, and those never span many.
type Arenas struct{ Made int64 }

const mostKeptAlive = 256 << 10

// An Arena hands out zeroed elements of one type, many to an allocation and each once.
// It serves one goroutine.
type Arena struct {
	sliceType reflect.Type
	size      uintptr
	// group is nil for elements that refer to nothing. since is what it had made when the allocation began.
	group    *Arenas
	since    int64
	elements reflect.Value
	first    Address
	// The run being built is the elements from start to end.
	start, end, capacity int
}

// New returns an arena that has allocated nothing yet.
func (g *Arenas) New(element reflect.Type) *Arena {
	strings, only := footprint.ReferencesOf(element).Strings()
	if strings == nil && only {
		g = nil
	}
	return &Arena{sliceType: reflect.SliceOf(element), size: element.Size(), group: g}
}

// Maker returns a function that makes one element at a time, for a decoder that counts nothing.
func Maker(element reflect.Type) func() Address {
	if arena := new(Arenas).New(element); arena.group == nil {
		return arena.New
	}
	return func() Address { return New(element) }
}

// Add lengthens the run by one element, which may move it, and returns that element.
func (a *Arena) Add() Address {
	if a.group != nil && a.start == a.end && a.group.Made-a.since > mostKeptAlive {
		a.capacity, a.since = a.end, a.group.Made
	}
	if a.end == a.capacity {
		length := a.end - a.start
		a.capacity = max(2*length, min(4*a.capacity, int(slabSize/max(a.size, 1))), 1)
		larger := reflect.MakeSlice(a.sliceType, a.capacity, a.capacity)
		if length > 0 {
			reflect.Copy(larger, a.elements.Slice(a.start, a.end))
		}
		a.elements, a.first, a.start, a.end = larger, Address{larger.UnsafePointer()}, 0, length
	}
	a.end++
	return a.first.Index(a.end-1, a.size)
}

// Cut returns the run, which is not nil, and starts another.
func (a *Arena) Cut() Slice {
	length := a.end - a.start
	if length == 0 {
		return Slice{Data: Nowhere}
	}
	a.start = a.end
	return Slice{a.first.Index(a.end-length, a.size), length, length}
}

// New returns one element, outside any run.
func (a *Arena) New() Address {
	element := a.Add()
	a.start = a.end
	return element
}
