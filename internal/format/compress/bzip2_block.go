package compress

import (
	"io"
	"slices"
)

const (
	bzip2MaxCode   = 20 // bits
	bzip2GroupSize = 50 // symbols in a row that share a code
)

// A bzip2Block keeps its buffers from one block to the next.
type bzip2Block struct {
	bitReader
	codes     [6]huffmanCode
	selectors []byte
	// sorted has a block's transformed bytes in its low bits, and then links above them.
	sorted []uint32
	walk   walk
}

// A walk is how far the links of a block have been followed.
type walk struct {
	next uint32
	left int
	// last has come equal times in a row, and is owed this many times more.
	last        byte
	equal, owed int
	randomised  bool
	gap, gaps   int
}

// A bitReader gives zeros once its source has ended or failed.
type bitReader struct {
	source io.ByteReader
	held   uint64
	count  int
	err    error
}

func (r *bitReader) read(n int) int64 {
	r.hold(n)
	r.count -= n
	return int64(r.held >> r.count & (1<<n - 1))
}

func (r *bitReader) hold(n int) {
	for ; r.count < n; r.count += 8 {
		var b byte
		if r.err == nil {
			b, r.err = r.source.ReadByte()
		}
		r.held = r.held<<8 | uint64(b)
	}
}

// load reads a block of at most so many sorted bytes, and reports whether it is valid.
func (d *bzip2Block) load(most int) bool {
	randomised, origin := d.read(1) == 1, int(d.read(24))
	if !d.readSorted(most) || origin >= len(d.sorted) {
		return false
	}
	d.link()
	d.walk = walk{next: d.sorted[origin] >> 8, left: len(d.sorted), randomised: randomised}
	return true
}

// readSorted undoes the Huffman, zero-run and move-to-front coding, and reports whether all was valid.
func (d *bzip2Block) readSorted(most int) bool {
	recent := d.readAlphabet(make([]byte, 0, 256))
	if len(recent) == 0 || !d.readCodes(len(recent)+2) {
		return false
	}
	d.sorted = d.sorted[:0]
	run, weight := 0, 1
	for i := 0; i/bzip2GroupSize < len(d.selectors) && d.err == nil; i++ {
		symbol := d.codes[d.selectors[i/bzip2GroupSize]].decode(&d.bitReader)
		if symbol < 0 || len(d.sorted)+run > most {
			return false
		}
		// Symbols 0 and 1 are the digits 1 and 2 of a run's length, lowest first.
		if symbol <= 1 {
			run, weight = run+weight<<symbol, 2*weight
			continue
		}
		for weight = 1; run > 0; run-- {
			d.sorted = append(d.sorted, uint32(recent[0]))
		}
		if symbol > len(recent) {
			return true
		}
		d.sorted = append(d.sorted, uint32(moveToFront(recent, symbol-1)))
	}
	return false
}

func moveToFront(list []byte, i int) byte {
	moved := list[i]
	copy(list[1:], list[:i])
	list[0] = moved
	return moved
}

// readAlphabet appends the bytes that occur in a block, from a bitmap of two levels.
func (d *bzip2Block) readAlphabet(used []byte) []byte {
	rows := d.read(16)
	for row := range byte(16) {
		if rows>>(15-row)&1 == 0 {
			continue
		}
		for column := range byte(16) {
			if d.read(1) == 1 {
				used = append(used, 16*row+column)
			}
		}
	}
	return used
}

// readCodes reads which code each group of symbols has, and then the codes.
func (d *bzip2Block) readCodes(symbols int) bool {
	codes, groups := int(d.read(3)), d.read(15)
	if codes < 2 || codes > len(d.codes) {
		return false
	}
	recent := []byte{0, 1, 2, 3, 4, 5}
	d.selectors = d.selectors[:0]
	for range groups {
		i := 0
		for d.read(1) == 1 {
			i++
			if i == codes {
				return false
			}
		}
		d.selectors = append(d.selectors, moveToFront(recent, i))
	}
	for i := range codes {
		if !d.codes[i].read(&d.bitReader, symbols) {
			return false
		}
	}
	return true
}

// A huffmanCode is canonical: its words ascend by length, and then by symbol.
type huffmanCode struct {
	counts  [bzip2MaxCode + 1]int // of words, by length
	symbols []int                 // in the order of their words
}

// read takes each symbol's length as steps up or down from the one before.
func (h *huffmanCode) read(r *bitReader, symbols int) bool {
	const symbolBits = 9
	*h = huffmanCode{symbols: h.symbols[:0]}
	length := int(r.read(5))
	for symbol := range symbols {
		for r.read(1) == 1 {
			length += 1 - 2*int(r.read(1))
		}
		if length < 1 || length > bzip2MaxCode {
			return false
		}
		h.counts[length]++
		h.symbols = append(h.symbols, length<<symbolBits|symbol)
	}
	slices.Sort(h.symbols)
	for i := range h.symbols {
		h.symbols[i] &= 1<<symbolBits - 1
	}
	return true
}

// decode returns -1 for bits that are no word. It may look ahead, since a stream's end mark is longer than any word.
func (h *huffmanCode) decode(r *bitReader) int {
	r.hold(bzip2MaxCode)
	ahead := r.held << (64 - r.count)
	rank, shorter := 0, 0
	for i, count := range h.counts[1:] {
		rank, ahead = 2*rank+int(ahead>>63), ahead<<1
		if rank < count {
			r.count -= i + 1
			return h.symbols[shorter+rank]
		}
		rank, shorter = rank-count, shorter+count
	}
	return -1
}

// unsort fills p, until the block ends. It undoes the Burrows-Wheeler transform,
// the randomising, and the count that follows four equal bytes.
func (d *bzip2Block) unsort(p []byte) (n int) {
	w := d.walk
	for n < len(p) && w.left+w.owed > 0 {
		if w.owed > 0 {
			p[n], n, w.owed = w.last, n+1, w.owed-1
			continue
		}
		entry := d.sorted[w.next]
		b := byte(entry)
		w.next, w.left = entry>>8, w.left-1
		if w.randomised {
			if w.gap == 0 {
				w.gap, w.gaps = int(bzip2Gaps[w.gaps%len(bzip2Gaps)]), w.gaps+1
			}
			w.gap--
			if w.gap == 1 {
				b ^= 1
			}
		}
		switch {
		case w.equal == 4:
			w.equal, w.owed = 0, int(b)
		case b == w.last:
			p[n], n, w.equal = b, n+1, w.equal+1
		default:
			p[n], n, w.last, w.equal = b, n+1, b, 1
		}
	}
	d.walk = w
	return n
}

// link puts above each sorted byte the index of the one that follows it in the text.
func (d *bzip2Block) link() {
	var starts [256]uint32
	for _, entry := range d.sorted {
		starts[byte(entry)]++
	}
	var before uint32
	for b, count := range starts {
		starts[b], before = before, before+count
	}
	for i := range d.sorted {
		b := byte(d.sorted[i])
		d.sorted[starts[b]] |= uint32(i) << 8
		starts[b]++
	}
}

// bzip2Gaps are the distances, fixed by the format, between the bytes that randomising changes.
var bzip2Gaps = [512]uint16{
	619, 720, 127, 481, 931, 816, 813, 233, 566, 247, 985, 724, 205, 454, 863, 491, 741, 242, 949, 214, 733, 859, 335, 708,
	621, 574, 73, 654, 730, 472, 419, 436, 278, 496, 867, 210, 399, 680, 480, 51, 878, 465, 811, 169, 869, 675, 611, 697,
	867, 561, 862, 687, 507, 283, 482, 129, 807, 591, 733, 623, 150, 238, 59, 379, 684, 877, 625, 169, 643, 105, 170, 607,
	520, 932, 727, 476, 693, 425, 174, 647, 73, 122, 335, 530, 442, 853, 695, 249, 445, 515, 909, 545, 703, 919, 874, 474,
	882, 500, 594, 612, 641, 801, 220, 162, 819, 984, 589, 513, 495, 799, 161, 604, 958, 533, 221, 400, 386, 867, 600, 782,
	382, 596, 414, 171, 516, 375, 682, 485, 911, 276, 98, 553, 163, 354, 666, 933, 424, 341, 533, 870, 227, 730, 475, 186,
	263, 647, 537, 686, 600, 224, 469, 68, 770, 919, 190, 373, 294, 822, 808, 206, 184, 943, 795, 384, 383, 461, 404, 758,
	839, 887, 715, 67, 618, 276, 204, 918, 873, 777, 604, 560, 951, 160, 578, 722, 79, 804, 96, 409, 713, 940, 652, 934,
	970, 447, 318, 353, 859, 672, 112, 785, 645, 863, 803, 350, 139, 93, 354, 99, 820, 908, 609, 772, 154, 274, 580, 184,
	79, 626, 630, 742, 653, 282, 762, 623, 680, 81, 927, 626, 789, 125, 411, 521, 938, 300, 821, 78, 343, 175, 128, 250,
	170, 774, 972, 275, 999, 639, 495, 78, 352, 126, 857, 956, 358, 619, 580, 124, 737, 594, 701, 612, 669, 112, 134, 694,
	363, 992, 809, 743, 168, 974, 944, 375, 748, 52, 600, 747, 642, 182, 862, 81, 344, 805, 988, 739, 511, 655, 814, 334,
	249, 515, 897, 955, 664, 981, 649, 113, 974, 459, 893, 228, 433, 837, 553, 268, 926, 240, 102, 654, 459, 51, 686, 754,
	806, 760, 493, 403, 415, 394, 687, 700, 946, 670, 656, 610, 738, 392, 760, 799, 887, 653, 978, 321, 576, 617, 626, 502,
	894, 679, 243, 440, 680, 879, 194, 572, 640, 724, 926, 56, 204, 700, 707, 151, 457, 449, 797, 195, 791, 558, 945, 679,
	297, 59, 87, 824, 713, 663, 412, 693, 342, 606, 134, 108, 571, 364, 631, 212, 174, 643, 304, 329, 343, 97, 430, 751,
	497, 314, 983, 374, 822, 928, 140, 206, 73, 263, 980, 736, 876, 478, 430, 305, 170, 514, 364, 692, 829, 82, 855, 953,
	676, 246, 369, 970, 294, 750, 807, 827, 150, 790, 288, 923, 804, 378, 215, 828, 592, 281, 565, 555, 710, 82, 896, 831,
	547, 261, 524, 462, 293, 465, 502, 56, 661, 821, 976, 991, 658, 869, 905, 758, 745, 193, 768, 550, 608, 933, 378, 286,
	215, 979, 792, 961, 61, 688, 793, 644, 986, 403, 106, 366, 905, 644, 372, 567, 466, 434, 645, 210, 389, 550, 919, 135,
	780, 773, 635, 389, 707, 100, 626, 958, 165, 504, 920, 176, 193, 713, 857, 265, 203, 50, 668, 108, 645, 990, 626, 197,
	510, 357, 358, 850, 858, 364, 936, 638,
}
