package parquet

import (
	"reflect"

	files "github.com/thence/thence/internal/files/source"
)

// A workspace is the memory that one task needs to read rows of one type. It serves one file after another.
// Its methods that reserve memory are for code that [guarded] runs.
type workspace struct {
	room     *files.Room
	batch    reflect.Value
	decoders []*decoder
	// compressed holds a page only until it is decompressed, so columns share it.
	compressed []byte
	// kept is the size of all those, and passing of what goes with the file in hand.
	kept, passing int64
	// chunks has the decompressed sizes of the chunks in hand, and largest that of the largest page so far.
	chunks  []int64
	largest int64
}

// columnCost is what a column takes beside its pages: its cursor, its loader, and the arenas of its lists and pointers.
const columnCost = 4 << 10

// need sees that the room has n bytes, and some to spare.
func (w *workspace) need(n int64) {
	if n > w.room.Size() {
		if err := w.room.Reserve(n + n/8); err != nil {
			panic(refusal{err})
		}
	}
}

// keep and pass reserve n more bytes.
func (w *workspace) keep(n int) { w.kept += int64(n); w.need(w.kept + w.passing) }
func (w *workspace) pass(n int) { w.passing += int64(n); w.need(w.kept + w.passing) }

// expect takes a page's size for a sign of the other columns', and reserves for them all at once.
// Tasks would otherwise each get some of their pages, and none could go on.
func (w *workspace) expect(page int64) {
	if page <= w.largest+w.largest/4 {
		return
	}
	w.largest = page
	all := page
	for _, chunk := range w.chunks {
		all += min(chunk, page)
	}
	w.need(all)
}

// resize is [resize] for a buffer that the workspace keeps.
func (w *workspace) resize[E any](buffer *[]E, length int) []E {
	if length+overrun > cap(*buffer) {
		old := cap(*buffer)
		*buffer = nil
		w.keep((capacityFor(length) - old) * int(reflect.TypeFor[E]().Size()))
	}
	return resize(buffer, length)
}

// resize returns length elements of a buffer, whatever they hold.
func resize[E any](buffer *[]E, length int) []E {
	if length+overrun > cap(*buffer) {
		*buffer = make([]E, capacityFor(length))
	}
	return (*buffer)[:length]
}

// capacityFor leaves room for the next length to be a little longer.
func capacityFor(length int) int { return length + min(length/8, 1<<20) + overrun }
