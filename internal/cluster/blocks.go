package cluster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"

	"github.com/thence/thence/internal/shuffle"
)

// A block is a checksum, its records' length, and the records. The checksum is
// CRC-32C of the rest, seeded with the block's number. A record is
//
//	uvarint(len(key)+1) key uvarint(group key's length) uvarint(task) uvarint(len(value)) value
//
// where all before the value's length may be one zero: the same as the record before.
const blockHeader = 8

const (
	smallestBlock, largestBlock = 128, 16 << 10
	// recordWeight is the work of one record, in bytes, for cutting even ranges.
	recordWeight  = 16
	longestSample = 1 << 10
	// The workers of a stage share so many samples of each shuffle.
	samplesInAll = 1 << 20
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("shuffled records were damaged on their way through the cluster")
)

// An exporter writes one worker's share of a shuffle as BlockFrames, and samples its keys.
type exporter struct {
	out       io.Writer
	op        int
	blockSize int

	block  []byte
	number uint32
	low    []byte
	last   shuffle.Record // its key points into block

	samples     []shuffle.Sample
	step, until int64
}

// newExporter suits its blocks and samples to the size of the whole stage.
func newExporter(out io.Writer, op int, stats shuffle.Stats, a assignment, splitSize int64) *exporter {
	// A block on the bound between two ranges goes to both, so each range should get several.
	const blocksPerRange = 8
	ranges := clamp(stats.Bytes*int64(a.Workers)/splitSize, int64(a.Slots), maxWorkers)
	step := (stats.Bytes+recordWeight*stats.Records)/clamp(samplesInAll/int64(a.Workers), 16, 1<<10) + 1
	// Workers with like keys must not all sample the same ones, so each starts at its own phase.
	_, phase := math.Modf(float64(a.Worker+1) * math.Phi)
	return &exporter{
		out: out, op: op, blockSize: int(clamp(stats.Bytes/blocksPerRange/ranges, smallestBlock, largestBlock)),
		block: make([]byte, blockHeader, largestBlock), step: step, until: int64(phase * float64(step)),
	}
}

func (e *exporter) drain(reader *shuffle.Reader) error {
	for r := reader.Record(); r != nil; r = reader.Record() {
		group := r.Key[:r.GroupLen]
		switch {
		case len(e.block) == blockHeader:
			e.low = append(e.low, group...)
		case len(e.block)+len(r.Key)+len(r.Value) > e.blockSize:
			if err := e.flush(separator(e.last.Key[:e.last.GroupLen], group)); err != nil {
				return err
			}
		}
		e.add(r)
		e.until -= int64(len(r.Key) + len(r.Value) + recordWeight)
		if e.until < 0 {
			steps := (e.step - 1 - e.until) / e.step
			e.until += steps * e.step
			e.samples = append(e.samples, shuffle.Sample{Key: string(group[:min(len(group), longestSample)]), Weight: steps * e.step})
		}
		reader.Next()
	}
	if len(e.block) == blockHeader {
		return nil
	}
	return e.flush(e.last.Key[:e.last.GroupLen])
}

func (e *exporter) add(r *shuffle.Record) {
	b := e.block
	if len(b) > blockHeader && r.Task == e.last.Task && bytes.Equal(r.Key, e.last.Key) {
		b = append(b, 0)
	} else {
		b = append(binary.AppendUvarint(b, uint64(len(r.Key)+1)), r.Key...)
		e.last.Key, e.last.GroupLen, e.last.Task = b[len(b)-len(r.Key):], r.GroupLen, r.Task
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(r.GroupLen)), uint64(r.Task))
	}
	e.block = append(binary.AppendUvarint(b, uint64(len(r.Value))), r.Value...)
}

// flush writes the block, whose groups are at most high. Those of the next are at least that.
func (e *exporter) flush(high []byte) error {
	order.PutUint32(e.block[4:], uint32(len(e.block)-blockHeader))
	order.PutUint32(e.block, crc32.Update(e.number, castagnoli, e.block[4:]))
	header := make([]byte, 0, 12)
	for _, n := range []int{e.op, len(e.low), len(high)} {
		header = order.AppendUint32(header, uint32(n))
	}
	err := WriteFrame(e.out, BlockFrame, header, e.low, high, e.block)
	e.low, e.block = append(e.low[:0], high...), e.block[:blockHeader]
	e.number++
	return err
}

// separator returns the shortest prefix of next that is greater than previous, or all of it if they are equal.
func separator(previous, next []byte) []byte {
	n := 0
	for n < len(previous) && n < len(next) && previous[n] == next[n] {
		n++
	}
	return next[:min(n+1, len(next))]
}

// cutBlock checks the block of a given number at the front of b, and returns its records and what follows.
func cutBlock(b []byte, number uint32) (records, rest []byte, err error) {
	if len(b) < blockHeader || int(order.Uint32(b[4:])) > len(b)-blockHeader {
		return nil, nil, errDamaged
	}
	end := blockHeader + int(order.Uint32(b[4:]))
	if order.Uint32(b) != crc32.Update(number, castagnoli, b[4:end]) {
		return nil, nil, errDamaged
	}
	return b[blockHeader:end], b[end:], nil
}

// addRecords adds those of a block that has been checked.
func addRecords(to *shuffle.Buffer, b []byte) error {
	number := func() int {
		n, size := binary.Uvarint(b)
		b = b[size:]
		return int(n)
	}
	var key []byte
	var groupLen, task int
	for len(b) > 0 {
		if head := number(); head > 0 {
			key, b = b[:head-1], b[head-1:]
			groupLen, task = number(), number()
		}
		size := number()
		if err := to.Add(key, groupLen, task, b[:size]); err != nil {
			return err
		}
		b = b[size:]
	}
	return nil
}

func clamp(n, least, most int64) int64 { return max(least, min(n, most)) }
