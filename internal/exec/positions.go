package exec

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// AppendBufferKey appends the key under which a buffer keeps what a task has at its nth position.
func AppendBufferKey(dst []byte, task int, n int64) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(task))
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(dst, uint16(n>>32)), uint32(n))
}

// A Ruler converts between a buffer's keys, which depend on how its writers' tasks
// were cut, and positions in the whole chain, which depend on the records alone.
type Ruler struct {
	source *plan.Op
	// starts has the position at which each writing task starts, and then the total.
	starts []int64
}

// Ruler returns the ruler of a Gather, whose shuffles are complete.
func (r *Run) Ruler(source *plan.Op) Ruler {
	starts := []int64{0}
	for i, n := range r.Buffered(source.In[0]) {
		starts = append(starts, starts[i]+n)
	}
	return Ruler{source, starts}
}

func (r Ruler) total() int64 { return r.starts[len(r.starts)-1] }

func (r Ruler) keyAt(position int64) []byte {
	next, _ := slices.BinarySearch(r.starts, position+1)
	return slices.Clip(AppendBufferKey(nil, next-1, position-r.starts[next-1]))
}

// positionOf takes a range's bound, which may be only the start of a key.
func (r Ruler) positionOf(bound []byte) int64 {
	var key [12]byte
	copy(key[:], bound)
	task := int(binary.BigEndian.Uint32(key[:]))
	if task >= len(r.starts)-1 {
		return r.total()
	}
	return min(r.starts[task]+int64(binary.BigEndian.Uint64(key[4:])>>16), r.starts[task+1])
}

func between(start []byte, bounds [][]byte, end []byte) []shuffle.Range {
	all := slices.Concat([][]byte{start}, bounds, [][]byte{end})
	return lo.Times(len(bounds)+1, func(i int) shuffle.Range { return shuffle.Range{Start: all[i], End: all[i+1]} })
}

// Parts returns a range for each of the source's parts. Earlier ones get the odd records.
func (r Ruler) Parts() []shuffle.Range {
	total, parts := r.total(), int64(r.source.Parts)
	return between(nil, lo.Times(r.source.Parts-1, func(i int) []byte {
		part := int64(i + 1)
		return r.keyAt(total/parts*part + min(part, total%parts))
	}), nil)
}

// Align moves the bounds between ranges, which cover all keys, back to multiples of the source's grain, if it has one.
func (r Ruler) Align(ranges []shuffle.Range) []shuffle.Range {
	grain := r.source.Grain
	if grain == 0 {
		return ranges
	}
	var bounds [][]byte
	last := int64(0)
	for _, keys := range ranges {
		if position := r.positionOf(keys.Start) / grain * grain; position > last && position < r.total() {
			bounds, last = append(bounds, r.keyAt(position)), position
		}
	}
	return between(nil, bounds, nil)
}

// Tasks returns the tasks that read a range, which has been aligned.
func (r Ruler) Tasks(keys shuffle.Range) []Task {
	grain := r.source.Grain
	if grain == 0 {
		return []Task{{Range: keys}}
	}
	start, end := r.positionOf(keys.Start), lo.Ternary(len(keys.End) == 0, r.total(), r.positionOf(keys.End))
	var bounds [][]byte
	for position := start + grain; r.source.OneGrain && position < end; position += grain {
		bounds = append(bounds, r.keyAt(position))
	}
	return lo.Map(between(keys.Start, bounds, keys.End), func(keys shuffle.Range, i int) Task {
		return Task{Range: keys, Position: start + int64(i)*grain}
	})
}

// inParts cuts ranges again at the bounds between parts. Every part gets a task, if only an empty one.
func inParts(ranges, parts []shuffle.Range) (tasks []Task) {
	var start []byte
	part := 0
	for _, keys := range ranges {
		for ; part < len(parts)-1 && (len(keys.End) == 0 || bytes.Compare(parts[part].End, keys.End) <= 0); part++ {
			tasks = append(tasks, Task{Range: shuffle.Range{Start: start, End: parts[part].End}, Part: part})
			start = parts[part].End
		}
		tasks = append(tasks, Task{Range: shuffle.Range{Start: start, End: keys.End}, Part: part})
		start = keys.End
	}
	return tasks
}

// NextNumber is called for each record by a step with a Grain. It returns the record's number in the chain, from 1.
func (w *Worker) NextNumber() int64 {
	w.Task.Position++
	return w.Task.Position
}
