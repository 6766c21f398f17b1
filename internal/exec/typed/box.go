package typed

import (
	"reflect"
	"unsafe"

	"github.com/thence/thence/internal/exec/combine"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema/codec"
)

// A Box is an accumulator whose real type, its [Layout], is made at run time. The zero Box has the zero of any.
//
// Where a fold's whole accumulator is a struct of one Box, the engine stores the real type in its tables and
// shuffles, and lends the fold boxes that point there. Anywhere else a Box is on the heap, and encodes itself.
type Box struct {
	// contents is a pointer to the real accumulator, or its encoding, which only the fold's layout can read.
	contents any
}

// Empty reports whether b is the zero Box.
func (b Box) Empty() bool { return b.contents == nil }

// AppendValue implements writable.ValueCoder.
func (b Box) AppendValue(dst []byte) ([]byte, error) {
	if encoded, ok := b.contents.([]byte); ok || b.Empty() {
		return append(dst, encoded...), nil
	}
	coder, err := codec.Value(pointee(b.contents))
	if err != nil {
		return dst, err
	}
	return coder.Append(dst, mem.AddressAt(b.words().data))
}

// DecodeValue implements writable.ValueCoder.
func (b *Box) DecodeValue(src []byte) error {
	b.contents = src
	return nil
}

type interfaceWords struct{ typ, data unsafe.Pointer }

func (b *Box) words() *interfaceWords { return (*interfaceWords)(unsafe.Pointer(&b.contents)) }

// A Layout is the real type of some boxes. It is for one goroutine.
type Layout struct {
	typ   reflect.Type
	coder *codec.Coder
	// sample has the type word of them all.
	sample Box
}

// NewLayout returns the layout of a type that can be a value.
func NewLayout(t reflect.Type) *Layout {
	coder, _ := codec.Value(t)
	return &Layout{t, coder, Box{reflect.Zero(reflect.PointerTo(t)).Interface()}}
}

// Open returns the address of a box's accumulator, which it makes or decodes if it must.
func (l *Layout) Open(b *Box) unsafe.Pointer {
	if b.words().typ != l.sample.words().typ {
		*b = l.decode(b.contents)
	}
	return b.words().data
}

func (l *Layout) decode(contents any) Box {
	encoded, ok := contents.([]byte)
	if !ok && contents != nil {
		panic("a fold was given the accumulator of another")
	}
	b := Box{reflect.New(l.typ).Interface()}
	if len(encoded) > 0 {
		if _, err := l.coder.Decode(encoded, mem.AddressAt(b.words().data)); err != nil {
			panic(err) // A fold has no other way to fail its job.
		}
	}
	return b
}

// lend points a box at an accumulator.
func (l *Layout) lend(b *Box, at unsafe.Pointer) {
	*b.words() = interfaceWords{l.sample.words().typ, at}
}

// takeBack stores at an address what a fold has returned for the box that it was lent. As a rule that is the same box.
func (l *Layout) takeBack(b *Box, at unsafe.Pointer) {
	if b.words().data != at {
		mem.AddressAt(at).Value(l.typ).Set(mem.AddressAt(l.Open(b)).Value(l.typ))
		l.lend(b, at)
	}
}

// boxAt returns the box that is all of the variable at a pointer, or nil.
func boxAt(pointer any) *Box {
	if t := pointee(pointer); t.Kind() != reflect.Struct || t.NumField() != 1 || t.Field(0).Type != reflect.TypeFor[Box]() {
		return nil
	}
	return (*Box)(reflect.ValueOf(pointer).UnsafePointer())
}

// layout returns that of a new merger's accumulators, or nil if they are not boxes. Merging two empty ones shows it.
func (m Merger) layout() *Layout {
	into := boxAt(m.Into)
	if into == nil {
		return nil
	}
	m.Merge()
	if into.Empty() {
		return nil
	}
	return NewLayout(pointee(into.contents))
}

// Unbox makes an adder of boxes, which a new merger merges, work on their real type. It changes no other adder.
func (a *Adder) Unbox(m Merger) {
	l, fold := m.layout(), a.fold
	if l == nil {
		return
	}
	box := new(Box)
	one := &combine.Batch{Base: unsafe.Pointer(box)}
	a.accumulator = l.typ
	a.fold = func(b *combine.Batch) {
		for ; b.Done < b.Len; b.Done++ {
			at := b.Accumulator(b.Done)
			l.lend(box, at)
			one.Done, one.Len = b.Done, b.Done+1
			fold(one)
			l.takeBack(box, at)
		}
		*box = Box{} // It would keep an outgrown table alive.
	}
}

// unboxed returns the merger of what [Adder.Unbox] stores, and a function that readies m.Into for a new key.
func (m Merger) unboxed() (_ Merger, ready func()) {
	l := m.layout()
	if l == nil {
		return m, func() {}
	}
	box, into, part := boxAt(m.Into), reflect.New(l.typ), reflect.New(l.typ)
	at := into.UnsafePointer()
	l.lend(boxAt(m.Part), part.UnsafePointer())
	return Merger{into.Interface(), part.Interface(), func() { m.Merge(); l.takeBack(box, at) }}, func() { l.lend(box, at) }
}
