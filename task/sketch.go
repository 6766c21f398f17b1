package task

import "math/bits"

// A Sketch is the accumulator of [ApproxCountDistinct] and [ApproxQuantiles].
type Sketch struct {
	// cells is a hash table with open addressing. A cell is 0, or a key in its low bits and a count in the rest, if any.
	cells []uint64 `clone:"-"`
	used  int
	// least and greatest are among the finite values of a histogram.
	least, greatest float64
}

const fewestCells = 4

// find returns the cell that has a key in the bits of mask, or the empty one where it belongs.
func (s *Sketch) find(key, mask uint64) *uint64 {
	home, _ := bits.Mul64(key*0x9e3779b97f4a7c15, uint64(len(s.cells)))
	for i := int(home); ; i = (i + 1) & (len(s.cells) - 1) {
		if cell := &s.cells[i]; *cell&mask == key || *cell == 0 {
			return cell
		}
	}
}

// add counts a cell whose key, which is not 0, is in the bits of mask.
func (s *Sketch) add(cell, mask uint64) {
	if len(s.cells) == 0 {
		s.cells = make([]uint64, fewestCells)
	}
	own := s.find(cell&mask, mask)
	if *own != 0 {
		sum, carry := bits.Add64(*own, cell&^mask, 0)
		if carry != 0 {
			panic("task.ApproxQuantiles cannot count 2^45 values that are alike")
		}
		*own = sum
		return
	}
	*own = cell
	s.used++
	if s.used > len(s.cells)/4*3 {
		s.grow(2*len(s.cells), mask)
	}
}

// grow makes the table n cells long, a power of two, if it is shorter.
func (s *Sketch) grow(n int, mask uint64) {
	old := s.cells
	if n <= len(old) {
		return
	}
	s.cells = make([]uint64, n)
	for _, cell := range old {
		if cell != 0 {
			*s.find(cell&mask, mask) = cell
		}
	}
}
