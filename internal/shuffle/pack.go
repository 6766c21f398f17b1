package shuffle

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// A Pack gathers short values of one key, in order, so that they are sorted as one record.
// It is from 48 to 255 bytes, all zero while it is empty. After its header, a byte up
// to [LongestPacked] is the length of a value that follows, and a larger one a step in the task.
type Pack []byte

// LongestPacked is the most bytes in a value of a [Pack].
const LongestPacked = 31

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

// Add reports whether there was room for a value, which there is in an empty pack. Tasks must not descend.
func (p Pack) Add(task int, value []byte) bool {
	header := (*[packHeader]byte)(p)
	if header[packCount] == 0 {
		binary.LittleEndian.PutUint32(header[packFirstTask:], uint32(task))
	}
	steps := task - p.firstTask()
	step := steps - int(binary.LittleEndian.Uint16(header[packTaskSteps:]))
	at := packHeader + int(header[packUsed])
	if at+2+len(value) > len(p) || step > math.MaxUint8-LongestPacked {
		return false
	}
	// Whether the task has changed is hard to guess, so the step is always written, and kept if it has.
	p[at] = byte(LongestPacked + step)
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
	lastTask := p.firstTask() + int(binary.LittleEndian.Uint16(p[packTaskSteps:]))
	keySize := uvarintLen(len(key)+1) + len(key)
	stored := keySize + uvarintLen(packedTask) + uvarintLen(len(filled)) + len(filled)
	b.unpacking.Records += int64(p.Len() - 1)
	b.unpacking.Bytes += int64(p.Len())*int64(keySize+uvarintLen(lastTask)) + int64(p[packUsed]) - int64(stored)
	return nil
}

func uvarintLen(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// writePack is write for each of a pack's values.
func (w *runWriter) writePack(key []byte, p Pack) error {
	task, repeats := p.firstTask(), false
	for at := packHeader; at < len(p); {
		if p[at] > LongestPacked {
			task, repeats, at = task+int(p[at])-LongestPacked, false, at+1
		}
		size := int(p[at])
		sized := p[at : at+1+size]
		at += len(sized)
		switch {
		case at == packHeader+len(sized) || len(key) >= 0x7f || len(w.block)-w.blockStart+len(key)+size+maxHeader > w.blockSize:
			if err := w.write(&Record{key, sized[1:], len(key), task}); err != nil {
				return err
			}
		case repeats:
			w.block = appendBytes(append(w.block, repeatMark), sized)
			w.run.weight += int64(size + recordWeight)
		default:
			w.block = appendBytes(appendUvarint(appendBytes(append(w.block, byte(len(key)+1)), key), task), sized)
			w.last.Task = task
			w.run.weight += int64(len(key) + size + recordWeight)
		}
		repeats = true
	}
	return nil
}
