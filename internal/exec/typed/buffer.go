package typed

import (
	"encoding/binary"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// Buffer implements plan.Flow. A buffer is a shuffle whose key is the record's position.
func (f *Flow) Buffer(label plan.Label, options plan.BufferOptions) (write, read *plan.Node) {
	write = Node(plan.Shuffle, label, f, func(w *exec.Worker, op *plan.Op, _ any) any {
		return writeBuffer(w, op, f.NewRecord(), options)
	})
	read = Node(plan.Gather, label, f, func(w *exec.Worker, op *plan.Op, next any) any {
		r := f.NewRecord()
		return ReadBuffer(w, op, r, r.Out(next), options.Places)
	})
	write.Buffers, read.Buffers, write.Err = true, true, f.Check()
	write.CountsTaken = options.PerTask != 0
	return write, read
}

func writeBuffer(w *exec.Worker, op *plan.Op, r *Record, options plan.BufferOptions) any {
	out := newWriter(w, op, w.SinkMemory())
	var n int64
	w.AtTaskEnd(op, func() { w.NoteBuffered(op, n); n = 0 })
	w.AtFinish(op, out.seal)
	return r.Guard(w, op, func() (err error) {
		out.counts.Taken++
		if n == options.PerTask && n > 0 {
			return nil
		}
		out.key = exec.AppendBufferKey(out.key[:0], w.Task.Index, n)
		n++
		out.value, err = r.Append(out.value[:0])
		if err != nil {
			return err
		}
		if options.Places {
			out.value = binary.AppendVarint(binary.AppendVarint(out.value, w.Place.Offset), w.Line(op))
			out.value = append(out.value, w.Place.File...)
		}
		out.add(len(out.key), 0)
		return nil
	})
}

// ReadBuffer returns the function that puts each of a task's records in r and calls next.
func ReadBuffer(w *exec.Worker, op *plan.Op, r *Record, next func() bool, places bool) func(exec.Task) {
	var line int64
	findLine := func(int64) (int64, error) { return line, nil }
	return eachRecord(w, op, func(stored *shuffle.Record) bool {
		place, err := r.Decode(stored.Value)
		if err != nil {
			return w.Fail(op, err)
		}
		if places {
			var n, m int
			w.Place.Offset, n = binary.Varint(place)
			line, m = binary.Varint(place[n:])
			if file := place[n+m:]; string(file) != w.Place.File {
				w.Place.File = string(file)
			}
			w.Place.FindLine = findLine
		}
		return next()
	})
}
