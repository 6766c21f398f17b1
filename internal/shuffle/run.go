package shuffle

import (
	"bytes"
	"slices"

	"github.com/thence/thence/internal/mem/offheap"
)

// recordWeight is the work of one record, in bytes, for cutting even ranges.
const recordWeight = 16

// A run is sorted records: resident in memory, or spilled as blocks to part of a file.
type run struct {
	index  index
	end    int64 // the offset past its last record
	size   int64 // bytes of records, before compression
	weight int64
	// borrowed is set if its memory or file is a Kept's.
	borrowed bool
	adoption

	resident []byte
	reserved int64 // of the pool
	// The records before readMark will not be read again, and the first discarded bytes are gone.
	readMark, discarded int

	file         *spillFile
	largestBlock int
	compressed   bool // some of its blocks are
}

func (s *Store) drop(r *run) {
	if r.borrowed {
		return
	}
	offheap.Free(r.resident)
	s.config.Pool.Release(r.reserved)
	if r.file != nil {
		r.file.release()
	}
	*r = run{}
}

// A runWriter makes runs, one after another, from records that come in order.
type runWriter struct {
	store *Store
	run   *run
	spill blockWriter

	block      []byte // the block being filled; for a resident run, all of the run
	blockStart int
	blockSize  int
	last       Record // its key points into block, or into the buffer that is being copied
	lastWord   uint64 // its entry's, which equal keys share
	// A mark must stand for so many bytes of weight for each byte that it takes.
	weightPerIndexByte int64
	spillBlock         []byte
}

// start begins a run of at most about size bytes, in memory if it may and there is room.
func (w *runWriter) start(size int64, mayReside bool) error {
	config := w.store.config
	w.run = new(run)
	w.blockStart, w.blockSize, w.last = 0, config.BlockSize, Record{}
	w.weightPerIndexByte = 8 * size / int64(config.IndexMemory)
	if mayReside && config.Pool.Reserve(offheap.Cost(size)) {
		// Small runs get close marks, so that a small job with a slow reducer still uses every core.
		w.blockSize = min(w.blockSize, int(size/256))
		w.run.reserved = offheap.Cost(size)
		if size <= offheap.HugePage {
			w.run.resident = offheap.AllocWhole(int(size))
		} else {
			w.run.resident = offheap.Alloc(int(size))
		}
		w.block = w.run.resident[:0]
		return nil
	}
	w.spillBlock = slices.Grow(w.spillBlock, config.BlockSize)
	w.block = w.spillBlock
	file, err := w.store.takeFile()
	if err != nil {
		w.run = nil
		return err
	}
	w.run.file = file
	w.spill.start(file, config.BlockSize)
	return nil
}

func (w *runWriter) write(r *Record) error {
	size := len(r.Key) + len(r.Value)
	switch {
	case w.run.weight == 0 || len(w.block)-w.blockStart+size+maxHeader > w.blockSize:
		if err := w.startBlock(r); err != nil {
			return err
		}
	case uint(r.Task-w.last.Task) <= mostStep && bytes.Equal(r.Key, w.last.Key):
		w.block, w.last.Task = appendRepeat(w.block, r.Task-w.last.Task, r.Value), r.Task
		w.run.weight += int64(len(r.Value) + recordWeight)
		return nil
	}
	at := len(w.block)
	w.block = appendRecord(w.block, r.Key, r.GroupLen, r.Task, r.Value, w.store.secondary)
	_, at = keySize(w.block, at)
	w.last.Key, w.last.GroupLen, w.last.Task = w.block[at:at+len(r.Key)], r.GroupLen, r.Task
	w.run.weight += int64(size + recordWeight)
	return nil
}

// copyRecords is write for the records of a buffer, which it copies without encoding them again.
func (w *runWriter) copyRecords(records []byte, entries []entry, recordSize int) error {
	secondary := w.store.secondary
	for i, e := range entries {
		// A processor drops prefetches that come all at once.
		if i%4 == 0 && i+prefetchSize+4 <= len(entries) {
			prefetchKeys(records, entries[i+prefetchSize:][:4], -2, recordSize)
		}
		keyAt, keyLen := int(e.keyAt), int(e.keyLen)
		key, groupLen, at := records[keyAt:keyAt+keyLen], keyLen, keyAt+keyLen
		if secondary {
			groupLen, at = uvarint(records, at)
		}
		task, at := uvarint(records, at)
		n, valueAt := uvarint(records, at)
		end := valueAt + n
		switch {
		case task == packedTask:
			if err := w.writePack(key, records[valueAt:end]); err != nil {
				return err
			}
		case w.run.weight == 0 || len(w.block)-w.blockStart+keyLen+n+maxHeader > w.blockSize:
			if err := w.write(&Record{key, records[valueAt:end], groupLen, task}); err != nil {
				return err
			}
		case e.word == w.lastWord && uint(task-w.last.Task) <= mostStep && (keyLen <= 8 && keyLen == len(w.last.Key) || bytes.Equal(key, w.last.Key)):
			w.block, w.last.Task = appendRepeat(w.block, task-w.last.Task, records[valueAt:end]), task
			w.run.weight += int64(n + recordWeight)
		default:
			w.block = appendBytes(w.block, records[keyAt-headSize(keyLen):end])
			w.last.Key, w.last.GroupLen, w.last.Task = key, groupLen, task
			w.run.weight += int64(keyLen + n + recordWeight)
		}
		w.lastWord = e.word
	}
	return nil
}

// startBlock ends the current block, and marks the next, which first will start, if the index can afford it.
func (w *runWriter) startBlock(first *Record) error {
	if err := w.endBlock(); err != nil {
		return err
	}
	r := w.run
	if len(r.index) == 0 {
		r.index = append(r.index, mark{offset: w.offset()})
		return nil
	}
	key := separator(w.last.Key[:w.last.GroupLen], first.Key[:first.GroupLen])
	if r.weight-r.index[len(r.index)-1].weight >= w.weightPerIndexByte*int64(markMemory+len(key)) {
		r.index = append(r.index, mark{key: string(key), offset: w.offset(), weight: r.weight})
	}
	return nil
}

func (w *runWriter) offset() int64 {
	if w.run.file == nil {
		return int64(len(w.block))
	}
	return w.spill.offset()
}

func (w *runWriter) endBlock() error {
	block := w.block[w.blockStart:]
	w.run.size += int64(len(block))
	if w.run.file == nil {
		w.blockStart = len(w.block)
		return nil
	}
	if len(block) == 0 {
		return nil
	}
	w.run.largestBlock = max(w.run.largestBlock, len(block))
	w.block = block[:0] // If an oversized record has made it grow, the next may need that too.
	start := w.spill.offset()
	err := w.spill.write(block)
	w.run.compressed = w.run.compressed || w.spill.offset()-start < int64(blockHeader+len(block))
	return err
}

func (w *runWriter) finish() (*run, error) {
	if err := w.endBlock(); err != nil {
		return nil, err
	}
	r := w.run
	r.end = w.offset()
	if r.file != nil {
		if err := w.spill.flush(); err != nil {
			return nil, err
		}
		w.spill.end()
		w.store.returnFile(r.file, r.end-r.index[0].offset)
	} else {
		// Repeated keys leave the allocation's tail untouched, but for the rest of a huge page.
		unused := max(0, r.reserved-r.end-offheap.HugePage)
		r.reserved -= unused
		w.store.config.Pool.Release(unused)
	}
	w.run, w.block, w.last = nil, nil, Record{}
	return r, nil
}

// abandon frees a run that was started and not finished.
func (w *runWriter) abandon() {
	if w.run == nil {
		return
	}
	if w.run.file != nil {
		w.spill.end()
		w.store.returnFile(w.run.file, 0)
	}
	w.store.drop(w.run)
	w.run, w.block, w.last = nil, nil, Record{}
}
