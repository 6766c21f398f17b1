package lines

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"sync"

	"github.com/thence/thence/internal/mem"
)

// markEvery bounds what is read again when offsets are asked for out of order.
const markEvery = 1 << 20

// An Index counts the line breaks before any offset of one file. It remembers
// what it has counted, so all calls together read the file about once.
// The zero value is ready for use, by several goroutines.
type Index struct {
	// KeepCR makes LF the only line break.
	KeepCR bool

	mutex sync.Mutex
	marks []mark
}

type mark struct {
	offset int64
	breaks counter
}

// Breaks returns the number of line breaks before offset.
// It calls open for the bytes that it has yet to count.
func (x *Index) Breaks(offset int64, open func(start, end int64) io.Reader) (int64, error) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	i, found := slices.BinarySearchFunc(x.marks, offset, func(m mark, offset int64) int { return cmp.Compare(m.offset, offset) })
	if found {
		return x.marks[i].breaks.n, nil
	}
	var at mark
	if i > 0 {
		at = x.marks[i-1]
	}
	source := open(at.offset, offset)
	buffer := make([]byte, min(offset-at.offset, blockSize))
	for marked := at.offset; at.offset < offset; {
		n, err := io.ReadFull(source, buffer[:min(offset-at.offset, blockSize)])
		if err != nil {
			return 0, err
		}
		if x.KeepCR {
			at.breaks.n += int64(bytes.Count(buffer[:n], []byte{'\n'}))
		} else {
			at.breaks.add(mem.StringOf(buffer[:n]))
		}
		at.offset += int64(n)
		if at.offset == offset || at.offset-marked >= markEvery {
			x.marks = slices.Insert(x.marks, i, at)
			i, marked = i+1, at.offset
		}
	}
	return at.breaks.n, nil
}
