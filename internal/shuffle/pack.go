package shuffle

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// A Pack gathers short values of one key, in order, so that they are sorted as one record.
// It is from 48 to 255 bytes, all zero while it is empty. After its header come the values, as repeats.
type Pack []byte

// LongestPacked is the most bytes in a value of a [Pack].
const LongestPacked = longRepeat - 1

// The places in a pack's header.
const (
	packUsed      = 0 // bytes after the header
	packCount     = 1
	packTaskSteps = 2 // their sum, in 16 bits
	packFirstTask = 4 // in 32 bits
	packHeader    = 8
)

// packedTask stands for the task of a buffer's record whose value is a pack.
const packedTask = math.MaxInt32

// Len returns the number of values.
func (p Pack) Len() int { return int(p[packCount]) }

func (p Pack) firstTask() int { return int(binary.LittleEndian.Uint32(p[packFirstTask:])) }

func (p Pack) lastTask() int {
	return p.firstTask() + int(binary.LittleEndian.Uint16(p[packTaskSteps:]))
}

// Add reports whether there was room for a value, which there is in an empty pack. Tasks must not descend.
func (p Pack) Add(task int, value []byte) bool {
	header := (*[packHeader]byte)(p)
	if header[packCount] == 0 {
		binary.LittleEndian.PutUint32(header[packFirstTask:], uint32(task))
	}
	steps := task - p.firstTask()
	step := steps - int(binary.LittleEndian.Uint16(header[packTaskSteps:]))
	at := packHeader + int(header[packUsed])
	if at+2+len(value) > len(p) || step > mostStep {
		return false
	}
	// Whether the task has changed is hard to guess, so the step is always written, and kept if it has.
	p[at] = byte(longRepeat + step)
	at += int(uint64(-step) >> 63)
	p[at] = byte(len(value))
	for i, b := range value {
		p[at+1+i] = b
	}
	header[packUsed], header[packCount] = byte(at+1+len(value)-packHeader), header[packCount]+1
	binary.LittleEndian.PutUint16(header[packTaskSteps:], uint16(steps))
	return true
}

// AddPack is Add for each of a pack's values, in a store with no secondary keys.
// Of a pack's tasks, only those of each key need be in order.
func (b *Buffer) AddPack(key []byte, p Pack) error {
	filled := p[:packHeader+int(p[packUsed])]
	if err := b.Add(key, len(key), packedTask, filled); err != nil {
		return err
	}
	keySize := headSize(len(key)) + len(key)
	stored := keySize + uvarintLen(packedTask) + uvarintLen(len(filled)) + len(filled)
	b.unpacking.Records += int64(p.Len() - 1)
	b.unpacking.Bytes += int64(p.Len())*int64(keySize+uvarintLen(p.lastTask())) + int64(p[packUsed]) - int64(stored)
	return nil
}

func uvarintLen(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// writePack is write for each of a pack's values.
func (w *runWriter) writePack(key []byte, p Pack) error {
	r := Record{Key: key, GroupLen: len(key), Task: p.firstTask()}
	for left, rest := p.Len(), p[packHeader:]; left > 0; {
		if rest[0] > longRepeat {
			r.Task, rest = r.Task+int(rest[0]-longRepeat), rest[1:]
		}
		r.Value, rest, left = rest[1:1+rest[0]], rest[1+rest[0]:], left-1
		if err := w.write(&r); err != nil {
			return err
		}
		if len(w.block)-w.blockStart+len(rest) <= w.blockSize {
			w.block, w.last.Task = appendBytes(w.block, rest), p.lastTask()
			w.run.weight += int64(len(rest) + left*recordWeight)
			break
		}
	}
	return nil
}
