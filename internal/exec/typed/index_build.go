package typed

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/mem/offheap"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// tableMemory is what an index with values takes: for each record its bytes, and a share of the table.
func tableMemory(stats shuffle.Stats) int64 { return 8*(2*stats.Records+1) + stats.Bytes }

// Broadcast returns a Side that holds all of a ByKey shuffle, and fails the job if that does not fit.
func Broadcast(label plan.Label, small *plan.Node) *plan.Node {
	node := Index(label, FlowOfNode(small), true)
	impl := node.Impl.(exec.Impl)
	impl.Reserve = tableMemory
	node.Parents, node.Broadcasts, node.Impl = []*plan.Node{small}, true, impl
	return node
}

// Index returns a Side that holds the keys of a shuffle by key and, if asked, its values, as far as they fit.
func Index(label plan.Label, flow *Flow, values bool) *plan.Node {
	open := func(store *shuffle.Store, workers int, reserve func(bytes int64) bool) (any, func(), error) {
		return newIndex(flow, store, workers, values, reserve)
	}
	return &plan.Node{Kind: plan.Side, Label: label, Flow: flow, Impl: exec.Impl{Open: open, Bind: func(w *exec.Worker, op *plan.Op, _ any) any {
		x, key := w.OwnSide(op).(*index), flow.NewRecord().Key
		if x.filter == nil && x.groups == nil {
			return func(exec.Task) {}
		}
		b := &indexBuilder{index: x, key: key, word: keyWord(key)}
		w.AtTaskEnd(op, b.flush)
		return eachRecord(w, op, func(r *shuffle.Record) bool {
			if err := b.add(r); err != nil {
				return w.Fail(op, err)
			}
			return true
		})
	}}}
}

func newIndex(flow *Flow, store *shuffle.Store, workers int, values bool, reserve func(int64) bool) (x *index, free func(), err error) {
	stats := store.Stats()
	x = &index{seed: maphash.MakeSeed(), span: math.MaxUint64}
	if key := flow.NewRecord().Key; keyWord(key) != nil && stats.Records > 0 {
		x.integers = true
		x.low, x.span, err = boundsOf(store, key)
	}
	var buffers [][]byte
	allocate := func(n int64, allocator func(int) []byte) []byte {
		buffers = append(buffers, allocator(int(n)))
		offheap.PreferHugePages(unsafe.Pointer(unsafe.SliceData(buffers[len(buffers)-1])), int(n))
		return buffers[len(buffers)-1]
	}
	if values && reserve(tableMemory(stats)) {
		// Chunks waste less than half, and pages cost nothing until they are touched.
		x.chunk = int(min(max(stats.Bytes/int64(16*workers), 256), 64<<10))
		x.groups = allocate(2*(stats.Bytes+(8+2*linkRoom)*stats.Records)+int64((workers+1)*x.chunk), offheap.Alloc)
		x.taken.Store(1) // No group is at 0.
		if x.span < uint64(4*stats.Records) && uint64(len(x.groups)) <= directMark {
			x.direct = offheap.As[uint32](allocate(4*int64(x.span+1), offheap.Alloc))
		} else {
			x.slots = offheap.As[uint64](allocate(8*(3*stats.Records/2+1), offheap.Alloc))
		}
	}
	// A bitmap is worth several times a Bloom filter's size: it is exact, and keys that come in order read it in order.
	const bloomBits, bitmapBits, smallBitmap = 16, 64, 1 << 25
	x.exact = x.span < uint64(max(bitmapBits*stats.Records, smallBitmap))
	words := lo.Ternary(x.exact, int64(x.span/64), bloomBits*stats.Records/64) + 1
	if x.direct == nil && reserve(8*words) {
		x.filter = offheap.As[uint64](allocate(8*words, offheap.Alloc))
	}
	return x, func() {
		x.filter, x.direct, x.slots, x.groups = nil, nil, nil, nil // A function may have kept a way to a probe.
		lo.ForEach(buffers, func(b []byte, _ int) { offheap.Free(b) })
	}, err
}

// boundsOf reads a store's least and greatest integer keys.
func boundsOf(store *shuffle.Store, key *Cell) (low, span uint64, err error) {
	reader := store.NewReader(0, new(atomic.Bool))
	defer reader.Close()
	wordOf := func(encoded []byte) uint64 {
		_, decodeErr := key.decodeKey(encoded)
		err = cmp.Or(err, decodeErr)
		return keyWord(key)()
	}
	var first, last []byte
	reader.Seek(shuffle.Range{})
	if r := reader.Record(); r != nil {
		first = bytes.Clone(r.Key)
	}
	lastSample := lo.MaxBy(store.Samples(), func(a, b shuffle.Sample) bool { return a.Key > b.Key })
	for reader.Seek(shuffle.Range{Start: []byte(lastSample.Key)}); reader.Record() != nil; reader.Next() {
		last = append(last[:0], reader.Record().Key...)
	}
	low = wordOf(first)
	span = wordOf(last) - low
	return low, span, cmp.Or(reader.Err(), err)
}

// An indexBuilder adds one worker's records, which come in key order.
type indexBuilder struct {
	*index
	key  *Cell
	word func() uint64
	// previous is the key of the open group, if there is one.
	previous []byte
	open     bool
	// at and end bound what is left of the worker's chunk. The open group's end mark is at at.
	at, end int
	// The keys that wait for their places in the table, which are fetched together.
	words         [batchSize]uint64
	homes, starts [batchSize]int
	waiting       int
}

func (b *indexBuilder) add(r *shuffle.Record) error {
	key := r.Key[:r.GroupLen]
	if b.open && bytes.Equal(key, b.previous) {
		if b.groups != nil {
			b.addValue(r.Value)
		}
		return nil
	}
	b.previous, b.open = append(b.previous[:0], key...), true
	var word uint64
	if b.integers {
		if _, err := b.key.decodeKey(key); err != nil {
			return err
		}
		word = b.word()
	} else {
		word = maphash.Bytes(b.seed, key)
	}
	if b.groups != nil {
		b.addGroup(word, key, r.Value)
	}
	b.words[b.waiting] = word
	b.waiting++
	if b.waiting == batchSize {
		b.flush()
	}
	return nil
}

// makeRoom reports whether it had to move to another chunk.
func (b *indexBuilder) makeRoom(n int) bool {
	n += binary.MaxVarintLen32 + linkRoom
	if b.at+n <= b.end {
		return false
	}
	n = max(n, b.chunk)
	b.end = int(b.taken.Add(int64(n)))
	b.at = b.end - n
	return true
}

func (b *indexBuilder) addGroup(word uint64, key, value []byte) {
	b.at++
	b.makeRoom(max(len(key), 8) + len(value))
	b.starts[b.waiting], b.homes[b.waiting] = b.at, b.home(word)
	if !b.integers {
		b.at += copy(b.groups[b.at:], key)
	} else if b.direct == nil {
		binary.LittleEndian.PutUint64(b.groups[b.at:], word)
		b.at += 8
	}
	b.addValue(value)
}

func (b *indexBuilder) addValue(value []byte) {
	if from := b.at; b.makeRoom(len(value)) {
		b.groups[from] = groupGoesOn
		binary.LittleEndian.PutUint64(b.groups[from+1:], uint64(b.at))
	}
	b.at += binary.PutUvarint(b.groups[b.at:], uint64(len(value)+valueBase))
	b.at += copy(b.groups[b.at:], value)
}

func (b *indexBuilder) flush() {
	words := b.words[:b.waiting]
	b.waiting = 0
	// Atomic writes wait for each other, so what the filter has is read first.
	var lacking [batchSize]uint64
	for i := 0; i < len(words) && b.filter != nil; i++ {
		found, wanted := b.filterBits(words[i])
		lacking[i] = wanted &^ atomic.LoadUint64(found)
	}
	for i, word := range words {
		if b.slots != nil && i%offheap.Stride == 0 {
			offheap.PrefetchAhead(b.table(), b.homes[:len(words)], i, 1)
		}
		if lacking[i] != 0 {
			atomic.OrUint64(b.filterBits(word))
		}
		if b.direct != nil {
			b.direct[word-b.low] = uint32(b.starts[i])
		}
		// No other worker has this key, so any free slot will do.
		for at := b.homes[i] / 8; b.slots != nil && !atomic.CompareAndSwapUint64(&b.slots[at], 0, spread(word)<<offsetBits|uint64(b.starts[i])); {
			at = (at + 1) % len(b.slots)
		}
	}
}
