package parquet

import (
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/offheap"
	"github.com/thence/thence/internal/schema"
	"github.com/thence/thence/internal/schema/decimal"
)

// A flatField is a scalar that lies in the row itself, or behind one pointer. It is filled for a
// whole batch at once. What is odd in a batch, such as a bad value, is only noticed here: the
// batch is then built again by loaders, which alone say what is wrong, and in which row.
type flatField struct {
	// offset is from the row's start, and size is the scalar's.
	offset, size uintptr
	// holder is Pointer or Maybe, if the scalar is in one.
	holder   schema.Kind
	isString bool
	// longest is the most bytes that a string of the last batch may have.
	longest int
	// reserved is for the table, or the copies of a batch's strings.
	reserved int
	// fill stores the cursor's stretch, and reports whether all is well.
	fill func(to slots) bool
}

// slots are the places of one field in neighbouring rows.
type slots struct {
	first  mem.Address
	stride uintptr
}

func slot[E any](s slots, i int) *E { return mem.At[E](s.first.Index(i, s.stride)) }

// beyond returns the most bytes that the field takes outside a row of the last batch.
func (f *flatField) beyond() int {
	if f.holder == schema.Pointer {
		return f.longest + int(f.size)
	}
	return f.longest
}

// beyondRow returns what a loader would have charged for the field.
func (f *flatField) beyondRow(row mem.Address) (size int) {
	at := row.Plus(f.offset)
	if f.holder == schema.Pointer {
		at, size = *mem.At[mem.Address](at), int(f.size)
	}
	switch {
	case at.IsNil():
		return 0
	case f.isString:
		return size + len(*mem.At[string](at))
	}
	return size
}

// flatField returns nil for a type whose copies would share memory that can be changed, or that the user's code parses.
func (a *assembler) flatField(s shape, c *cursor, kind schema.Kind, load loader) *flatField {
	f := &flatField{size: s.Size, isString: kind == schema.String}
	switch {
	case c.meaning == alwaysNull, c.optional && s.Nullable(), kind == schema.Text, kind == schema.Bytes,
		kind == schema.Decimal && (c.meaning == binaries || s.Kind == schema.String):
		return nil
	}
	convert := a.converter(s, c, kind, f, load)
	switch {
	case kind == schema.String:
		return withFiller[string](f, c, convert, false)
	case kind == schema.Time:
		return withFiller[time.Time](f, c, convert, false)
	case kind == schema.Decimal && (s.Kind == schema.Decimal || s.Kind == schema.Struct):
		return withFiller[decimal.Number](f, c, convert, false)
	}
	same := isStoredAsIs(s, c.column, kind)
	switch s.Size {
	case 1:
		return withFiller[uint8](f, c, convert, same)
	case 2:
		return withFiller[uint16](f, c, convert, same)
	case 4:
		return withFiller[uint32](f, c, convert, same)
	case 8:
		return withFiller[uint64](f, c, convert, same)
	case 16:
		return withFiller[[16]byte](f, c, convert, same)
	}
	return nil
}

// isStoredAsIs reports whether every value of a column has the very bytes of its field.
func isStoredAsIs(s shape, c *column, kind schema.Kind) bool {
	switch {
	case c.width != int(s.Size):
		return false
	case c.physical == format.Int32, c.physical == format.Int64:
		return isCount(s, c, kind) && c.unsigned == (s.Kind == schema.Uint)
	case c.physical == format.FixedLenByteArray:
		return s.isByteArray()
	}
	return kind == schema.Bool || kind == schema.Float
}

// A filler fills a flatField whose scalar has the layout of E.
type filler[E any] struct {
	*flatField
	from    *cursor
	convert converter
	same    bool // no value needs converting
	// table is the converted dictionary, of which the decoder has read so many. It is empty if that has a bad value.
	table        []E
	dictionaries int
	dense        []E
}

// reserve reports whether the field has room for n bytes. It waits for a few, and does without many.
func (f *flatField) reserve(w *workspace, n int) bool {
	const few = maxBatchText
	more := n - f.reserved
	if all := w.kept + w.passing + int64(more); n > few && all > w.room.Size() && !w.room.Try(all) {
		return false
	}
	if more > 0 {
		f.reserved = n
		w.pass(more)
	}
	return true
}

func withFiller[E any](f *flatField, c *cursor, convert converter, same bool) *flatField {
	f.fill = (&filler[E]{flatField: f, from: c, convert: convert, same: same}).fillBatch
	return f
}

func (f *filler[E]) fillBatch(to slots) bool {
	c := f.from
	switch {
	case c.definitions != nil && (!c.optional || f.holder == 0):
		return false
	case f.holder == schema.Pointer:
		targets := make([]E, c.present+1)
		return f.place(f.slotsOf(targets)) && point(to, f.slotsOf(targets), &c.stretch, int32(c.defined))
	case c.definitions != nil:
		dense := resize(&f.dense, c.present+2)
		return f.place(f.slotsOf(dense[1:])) && spread(to, f.size, dense, c.definitions, int32(c.defined))
	case f.holder == schema.Maybe:
		flags := slots{to.first.Plus(f.size), to.stride}
		for i := range c.entries {
			*slot[bool](flags, i) = true
		}
	}
	return f.place(to)
}

func (f *filler[E]) slotsOf(elements []E) slots { return slots{mem.AddressOf(&elements[0]), f.size} }

// place stores the values of the stretch, with no gaps for nulls.
func (f *filler[E]) place(to slots) bool {
	c := f.from
	switch {
	case c.present == 0:
		return true
	case f.same && c.indexes != nil:
		return gather(to, offheap.As[E](c.data), c.indexes)
	case f.same:
		scatter(to, offheap.As[E](c.data))
		return true
	case c.indexes == nil:
		f.dictionaries = 0 // longest is no longer the table's
		if f.isString && c.offsets != nil {
			if text := c.offsets[c.count] - c.offsets[0]; text > maxBatchText || !f.reserve(c.pages.file.workspace, int(text)) {
				return false
			}
		}
		return f.convert(to, c.values)
	case f.dictionaries != c.dictionaries:
		f.dictionaries, f.table = c.dictionaries, f.table[:0]
		if c.count > 0 && f.reserve(c.pages.file.workspace, len(c.data)+c.count*int(f.size)) {
			if table := resize(&f.table, c.count); f.convert(f.slotsOf(table), c.values) {
				f.table = table
			} else {
				f.table = table[:0]
			}
		}
	}
	return gather(to, f.table, c.indexes)
}

// gather takes four at a time, for the loop would otherwise cost more than the copies.
//
//go:noinline
func gather[E any](to slots, table []E, indexes []int32) bool {
	count, stride, offset := uint(len(table)), to.stride, uintptr(0)
	for ; len(indexes) >= 4; indexes, offset = indexes[4:], offset+4*stride {
		a, b, c, d := uint(uint32(indexes[0])), uint(uint32(indexes[1])), uint(uint32(indexes[2])), uint(uint32(indexes[3]))
		if a >= count || b >= count || c >= count || d >= count {
			return false
		}
		at := to.first.Plus(offset)
		*mem.At[E](at), *mem.At[E](at.Plus(stride)) = table[a], table[b]
		at = at.Plus(2 * stride)
		*mem.At[E](at), *mem.At[E](at.Plus(stride)) = table[c], table[d]
	}
	for i, index := range indexes {
		if uint(uint32(index)) >= count {
			return false
		}
		*mem.At[E](to.first.Plus(offset).Index(i, stride)) = table[uint32(index)]
	}
	return true
}

//go:noinline
func scatter[E any](to slots, from []E) {
	for i := range from {
		*mem.At[E](to.first.Index(i, to.stride)) = from[i]
	}
}

// spread fills Maybes from dense, whose first element is a zero. Nulls come at random, so it does not branch on them.
func spread[E any](to slots, size uintptr, dense []E, levels []int32, defined int32) bool {
	flags, taken := slots{to.first.Plus(size), to.stride}, 0
	for i, level := range levels {
		present := int(level - defined + 1)
		if uint(present) > 1 {
			return false // a struct around the field is null
		}
		taken += present
		*slot[E](to, i), *slot[uint8](flags, i) = dense[taken&-present], uint8(present)
	}
	return true
}

// point is spread for pointers. There is one more target than there are values.
func point(to, targets slots, s *stretch, defined int32) bool {
	if s.definitions == nil {
		for i := range s.entries {
			*slot[mem.Address](to, i) = targets.first.Index(i, targets.stride)
		}
		return true
	}
	var choices [2]mem.Address
	taken := 0
	for i, level := range s.definitions {
		present := int(level - defined + 1)
		if uint(present) > 1 {
			return false
		}
		choices[1] = targets.first.Index(taken, targets.stride)
		*slot[mem.Address](to, i) = choices[present]
		taken += present
	}
	return true
}
