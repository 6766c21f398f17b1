package mem

import "reflect"

// An Arena hands out zeroed elements of one type, many to an allocation and each once.
// It serves one goroutine.
type Arena struct {
	sliceType reflect.Type
	size      uintptr
	elements  reflect.Value
	first     Address
	// The run being built is the elements from start to end.
	start, end, capacity int
}

// NewArena returns an arena that has allocated nothing yet.
func NewArena(element reflect.Type) *Arena {
	return &Arena{sliceType: reflect.SliceOf(element), size: element.Size()}
}

// Add lengthens the run by one element, which may move it, and returns that element.
func (a *Arena) Add() Address {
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
