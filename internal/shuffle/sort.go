package shuffle

import (
	"bytes"
	"math/bits"
	"sync/atomic"

	"github.com/thence/thence/internal/mem/offheap"
)

// An entry stands for a record while it is sorted.
type entry struct {
	word          uint64 // the eight bytes of the key that are being sorted on
	keyAt, keyLen uint32
}

const insertionSortLimit = 24

// A sorter is a stable radix sort. It orders entries by eight bytes of key, and
// visits the records again only for the next eight bytes of those that tie.
type sorter struct {
	records []byte
	stop    *atomic.Bool
	counts  []uint32 // a stack of bucket counts, one frame a level
}

// sort orders entries whose words are their keys' first bytes. If it is stopped, the order is arbitrary.
func (s *sorter) sort(records []byte, entries, scratch []entry) {
	s.records = records
	// Bytes that all keys start with would take the place of some that tell them apart.
	var differ uint64
	var longest uint32
	for _, e := range entries {
		differ, longest = differ|(e.word^entries[0].word), max(longest, e.keyLen)
	}
	depth := 0
	if longest > 8 && differ != 0 && differ>>56 == 0 {
		depth = bits.LeadingZeros64(differ) / 8
		for i := range entries {
			e := &entries[i]
			e.word = word(records, int(e.keyAt)+depth, int(e.keyLen)-depth)
		}
	}
	s.sortFrom(entries, scratch, depth)
	s.records = nil
}

func (s *sorter) sortFrom(entries, scratch []entry, depth int) {
	s.sortWords(entries, scratch, false)
	depth += 8
	for i, prefetched := 0, 0; i < len(entries); {
		if i+prefetchSize >= prefetched && len(entries) > insertionSortLimit {
			prefetched = s.prefetchTies(entries, max(i, prefetched), depth)
		}
		j := i + 1
		for j < len(entries) && entries[j].word == entries[i].word {
			j++
		}
		// No key is a prefix of another: if one of the tied keys has ended, all are equal.
		if j-i > 1 && int(entries[i].keyLen) > depth {
			s.breakTies(entries[i:j], scratch[i:j], depth)
		}
		i = j
	}
}

// prefetchTies starts to load, at depth, the keys that tie among some entries from start on. It returns where those end.
func (s *sorter) prefetchTies(entries []entry, start, depth int) (end int) {
	const span = 2 * prefetchSize
	var offsets [span]int
	n, tiedBefore := 0, uint64(0)
	for i := start; i < min(start+span, len(entries)-1); i++ {
		e := entries[i]
		differ := e.word ^ entries[i+1].word
		tied := (differ - 1) &^ differ >> 63
		goesOn := uint64(depth-int(e.keyLen)) >> 63
		offsets[n%span] = int(e.keyAt) + depth
		n, tiedBefore = n+int((tied|tiedBefore)&goesOn), tied
	}
	offheap.Prefetch(&s.records[0], offsets[:n], 8)
	return start + span
}

func (s *sorter) rest(e entry, depth int) []byte {
	return s.records[int(e.keyAt)+depth : e.keyAt+e.keyLen]
}

// breakTies sorts entries whose keys are alike before depth.
func (s *sorter) breakTies(entries, scratch []entry, depth int) {
	if s.stop.Load() {
		return
	}
	if len(entries) == 2 {
		if bytes.Compare(s.rest(entries[0], depth), s.rest(entries[1], depth)) > 0 {
			entries[0], entries[1] = entries[1], entries[0]
		}
		return
	}
	if !s.loadWords(entries, depth) {
		// A long shared prefix is skipped at once, not eight bytes a pass.
		first := s.rest(entries[0], depth)
		shared := len(first)
		for _, e := range entries[1:] {
			shared = commonPrefix(first[:shared], s.rest(e, depth))
		}
		if shared == len(first) {
			return
		}
		depth += shared
		s.loadWords(entries, depth)
	}
	s.sortFrom(entries, scratch, depth)
}

// loadWords reads each key at depth, and reports whether any differ there.
func (s *sorter) loadWords(entries []entry, depth int) bool {
	var differ uint64
	for i := range entries {
		e := &entries[i]
		if i%prefetchSize == 0 && i+prefetchSize < len(entries) {
			prefetchKeys(s.records, entries[i+prefetchSize:], depth, 8)
		}
		e.word = word(s.records, int(e.keyAt)+depth, int(e.keyLen)-depth)
		differ |= e.word ^ entries[0].word
	}
	return differ != 0
}

const prefetchSize = 16

// prefetchKeys starts to load size bytes of the records of the first few entries, from a depth in their keys.
func prefetchKeys(records []byte, entries []entry, depth, size int) {
	if len(entries) == 0 {
		return
	}
	var offsets [prefetchSize]int
	entries = entries[:min(len(entries), prefetchSize)]
	for i, e := range entries {
		offsets[i] = int(e.keyAt) + depth
	}
	offheap.Prefetch(&records[0], offsets[:len(entries)], size)
}

// sortWords sorts entries by their words. It moves them to other by the highest bits in
// which those differ, then back by the next, and so on. They end in other if that is asked.
func (s *sorter) sortWords(entries, other []entry, endInOther bool) {
	var differ uint64
	if len(entries) <= insertionSortLimit {
		insertionSort(entries)
	} else {
		first := entries[0].word
		for i := range entries {
			differ |= entries[i].word ^ first
		}
	}
	if differ == 0 || s.stop.Load() {
		if endInOther {
			copy(other, entries)
		}
		return
	}
	digit, differ := digitOf(differ, min(bits.Len(uint(len(entries))), 12))

	frame := len(s.counts)
	s.counts = append(s.counts, make([]uint32, digit.of(^uint64(0))+1)...)
	ends := s.counts[frame:]
	for i := range entries {
		ends[digit.of(entries[i].word)]++
	}
	var sum uint32
	for i, n := range ends {
		ends[i], sum = sum, sum+n
	}
	for _, e := range entries {
		end := &ends[digit.of(e.word)]
		at := *end
		other[at], *end = e, at+1
	}
	// Small buckets side by side are sorted in one go: no entry leaves its own.
	var start, small uint32
	finish := func() {
		insertionSort(other[small:start])
		if !endInOther {
			copy(entries[small:start], other[small:start])
		}
	}
	for _, end := range ends {
		if end-start > insertionSortLimit && differ != 0 {
			finish()
			s.sortWords(other[start:end], entries[start:end], !endInOther)
			small = end
		}
		start = end
	}
	finish()
	s.counts = s.counts[:frame]
}

// A digit is up to three stretches of a word's bits, side by side.
type digit [3]struct {
	shift uint
	mask  uint64
}

// digitOf returns a digit of the highest bits in which words differ, and those that it leaves.
// It passes over bits that never differ, which in text are up to half of each byte.
func digitOf(differ uint64, width int) (d digit, rest uint64) {
	width = min(width, bits.OnesCount64(differ))
	for i := range d {
		top := bits.Len64(differ)
		n := min(width, bits.LeadingZeros64(^(differ << (64 - top))))
		width -= n
		d[i].shift, d[i].mask = uint(top-n-width), (1<<n-1)<<width
		differ &= 1<<(top-n) - 1
	}
	// Bits that no stretch has filled are dropped.
	for i := range d {
		d[i].shift, d[i].mask = d[i].shift+uint(width), d[i].mask>>width
	}
	return d, differ
}

func (d *digit) of(word uint64) uint64 {
	return word>>(d[0].shift&63)&d[0].mask | word>>(d[1].shift&63)&d[1].mask | word>>(d[2].shift&63)&d[2].mask
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].word > e.word; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}
