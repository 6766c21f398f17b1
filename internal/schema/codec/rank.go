package codec

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
)

// Ranker returns a function that sums up the key at a in one word, from its first field:
// a key with a greater word is greater. It is nil for a key whose Append can fail.
func (c *Coder) Ranker(a mem.Address) func() uint64 { return c.program.ranker(a, 0) }

func (p *program) ranker(a mem.Address, invert uint64) func() uint64 {
	if len(p.ops) == 0 || !p.cannotFail() {
		return nil
	}
	first := p.ops[0]
	a = a.Plus(first.offset)
	switch part := first.part.(type) {
	case descending:
		return part.inner.ranker(a, ^invert)
	case timeKey:
		return func() uint64 { return uint64(mem.At[time.Time](a).Unix()) ^ signBit ^ invert }
	case byteArray:
		return func() uint64 { return leadingWord(a.Bytes(int(part))) ^ invert }
	}
	switch kind := first.scalar; kind {
	case scalarString:
		return func() uint64 { return leadingWord(mem.BytesOf(*mem.At[string](a))) ^ invert }
	case scalarFloat64:
		return func() uint64 { f := *mem.At[float64](a); return orderFloat(f, math.Float64bits(f)) ^ invert }
	case scalarFloat32:
		return func() uint64 { f := float64(*mem.At[float32](a)); return orderFloat(f, math.Float64bits(f)) ^ invert }
	case scalarInt8, scalarInt16, scalarInt32, scalarInt64:
		size := kind.size()
		return func() uint64 { return uint64(a.Signed(size)) ^ signBit ^ invert }
	default:
		size := lo.Ternary(kind == scalarBool, 1, kind.size())
		return func() uint64 { return a.Unsigned(size) ^ invert }
	}
}

func (p *program) cannotFail() bool {
	return lo.EveryBy(p.ops, func(o op) bool {
		part, descends := o.part.(descending)
		return o.isPlain() || descends && part.inner.cannotFail()
	})
}

func leadingWord(b []byte) uint64 {
	var word [8]byte
	copy(word[:], b)
	return binary.BigEndian.Uint64(word[:])
}
