package task

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/writable"
)

// ApproxCountDistinct is the aggregator that estimates how many values differ, as keys do, in
// at most 16 KiB a key and with no sort. Up to 1,536 it counts their 64-bit hashes. Beyond, it is HyperLogLog,
// with a standard error of 0.8%. The same values give the same answer, in every run and every release.
func ApproxCountDistinct[V any]() chain.Fold[V, Sketch, int64] {
	codec, err := writable.Key[V]()
	var key []byte
	add := func(s Sketch, v V) Sketch {
		var err error
		key, err = codec.Append(key[:0], v)
		if err != nil {
			panic(err) // A fold has no other way to fail its job.
		}
		s.addHash(hashOf(key))
		return s
	}
	return chain.Fold[V, Sketch, int64]{Add: add, Merge: mergeHashes, Result: countOfHashes, Err: err}
}

// A sketch is the set of its hashes until there are more than mostHashes, and then its cells hold a byte for
// each register. So its form depends on the set alone. Changing these numbers, or hashOf, changes users' results.
const (
	registerBits = 14
	registers    = 1 << registerBits
	mostHashes   = registers / 8 / 4 * 3
	wholeCell    = math.MaxUint64
)

// hashOf is never 0.
func hashOf(key []byte) uint64 {
	hash := scramble(uint64(len(key)) + 1)
	for ; len(key) >= 8; key = key[8:] {
		hash = scramble(hash ^ binary.LittleEndian.Uint64(key))
	}
	var last uint64
	for _, b := range key {
		last = last<<8 | uint64(b)
	}
	return max(scramble(scramble(hash^last)), 1)
}

// scramble is the last step of SplitMix64.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (s *Sketch) hasRegisters() bool { return s.used > mostHashes }

func (s *Sketch) addHash(hash uint64) {
	if s.used == mostHashes && *s.find(hash, wholeCell) == 0 {
		s.makeRegisters()
	}
	if s.hasRegisters() {
		s.raise(hash%registers, uint64(bits.LeadingZeros64(hash|(registers-1))+1))
	} else {
		s.add(hash, wholeCell)
	}
}

func (s *Sketch) makeRegisters() {
	hashes := s.cells
	s.cells, s.used = make([]uint64, registers/8), mostHashes+1
	s.addHashes(hashes)
}

func (s *Sketch) addHashes(cells []uint64) {
	for _, hash := range cells {
		if hash != 0 {
			s.addHash(hash)
		}
	}
}

func (s *Sketch) register(i uint64) uint64 { return s.cells[i/8] >> (i % 8 * 8) & 0xff }

func (s *Sketch) raise(i, rank uint64) {
	if old := s.register(i); rank > old {
		s.cells[i/8] += (rank - old) << (i % 8 * 8)
	}
}

func mergeHashes(s, other Sketch) Sketch {
	if !other.hasRegisters() {
		s.grow(len(other.cells), wholeCell) // Hashes that come in a table's order would pile up in a smaller one.
		s.addHashes(other.cells)
		return s
	}
	if !s.hasRegisters() {
		s.makeRegisters()
	}
	// The greater of each two bytes, eight at a time. No register has its high bit set.
	for i, theirs := range other.cells {
		ours := s.cells[i]
		keep := ((ours | highs) - theirs) & highs >> 7 * 0xff
		s.cells[i] = ours&keep | theirs&^keep
	}
	return s
}

// countOfHashes is Ertl's improved estimator, less the term for registers that are full, which takes 2^50 values.
// Each product is converted, so that no processor fuses it with a sum and rounds otherwise.
func countOfHashes(s Sketch) int64 {
	if !s.hasRegisters() {
		return int64(s.used)
	}
	var ranks [64 - registerBits + 2]int
	for i := range uint64(registers) {
		ranks[s.register(i)]++
	}
	var sum float64
	for rank := len(ranks) - 1; rank > 0; rank-- {
		sum = float64((sum + float64(ranks[rank])) / 2)
	}
	// Empty registers weigh x + x² + 2x⁴ + 4x⁸ + …, where x is their share.
	x := float64(float64(ranks[0]) / registers)
	empty := x
	for weight := 1.0; x > 0; weight *= 2 {
		x = float64(x * x)
		empty += float64(x * weight)
	}
	sum += float64(registers * empty)
	return max(int64(math.Round(registers*registers/(2*math.Ln2)/sum)), mostHashes+1)
}
