package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"
)

// A decoder turns the pages of a chunk into stretches, which are short enough to stay in the
// processor's cache. It keeps its buffers for the next chunk. It panics as a cursor does.
type decoder struct {
	leaf  *column
	pages pageStream

	// left is how many entries of the page have not been taken. Its values are
	// unread, or else in valueRuns: as booleans, or as indexes if it is indexed.
	left                                      int
	definitionRuns, repetitionRuns, valueRuns runs
	unread                                    values
	indexed                                   bool

	dictionary values
	// dictionaries counts those that have been read.
	dictionaries int
	// passed is the page of a dictionary that was skipped: the pages that are wanted may not need it.
	passed chunk

	pageRoom, dictionaryRoom                  valueBuffers
	definitionRoom, repetitionRoom, indexRoom []int32
}

// olderDictionary is how the format's first version names the encodings of a dictionary and of its indexes.
const olderDictionary = format.PlainDictionary //nolint:staticcheck // DuckDB and Spark still write it

type valueBuffers struct {
	body, decoded []byte
	offsets       []uint32
}

// A stretch is some neighbouring entries of a page.
type stretch struct {
	// definitions is nil if every entry is a value, and present counts those that are.
	definitions, repetitions []int32
	entries, present         int
	// values are the stretch's own, or the dictionary's if indexes is not nil.
	values
	indexes []int32
	// entry and value count those that are behind.
	entry, value int
}

// open starts a chunk after so many entries, whose pages are not read.
func (d *decoder) open(f *file, leaf *column, c chunk, skipped int64) {
	d.leaf, d.left, d.dictionary, d.passed = leaf, 0, values{}, chunk{}
	d.dictionaries++
	if c.refused == nil && c.physical != leaf.physical {
		leaf.fail(fmt.Errorf("it is %v in the schema, and %v in a row group", leaf.physical, c.physical))
	}
	if err := d.pages.open(f, c); err != nil {
		leaf.fail(err)
	}
	for d.left == 0 && skipped > 0 && d.pages.more() {
		skipped -= d.turnPage(skipped)
	}
	for ; skipped > 0 && d.left > 0; skipped -= stretchEntries {
		d.take(int(min(skipped, stretchEntries)), new(stretch))
	}
}

// ready returns how many entries can be taken at once, which is 0 only at the chunk's end.
func (d *decoder) ready() int {
	for d.left == 0 && d.pages.more() {
		d.turnPage(0)
	}
	return d.left
}

func (d *decoder) check(err error) {
	if err != nil {
		d.leaf.fail(fmt.Errorf("the page at byte %d: %w", d.pages.at, err))
	}
}

// turnPage reads the next page, or skips it if it has no more entries than are unwanted.
func (d *decoder) turnPage(unwanted int64) (skipped int64) {
	entries, err := d.pages.readHeader()
	d.check(err)
	header := &d.pages.header
	switch isDictionary := header.Type == format.DictionaryPage && header.DictionaryPageHeader.Valid && entries == 0; {
	case isDictionary && unwanted == 0:
		d.readDictionary(&d.pages)
	case isDictionary:
		d.passed = chunk{start: d.pages.at, length: d.pages.next - d.pages.at, codec: d.pages.codec}
		d.pages.skipBody()
	case int64(entries) <= unwanted:
		d.pages.skipBody()
		return int64(entries)
	default:
		body, err := d.pages.readBody(&d.pageRoom.body)
		d.check(err)
		d.left = entries
		d.startValues(d.startLevels(header, body), d.pages.encoding())
	}
	return 0
}

func (d *decoder) readPassedDictionary() {
	var pages pageStream
	d.check(pages.open(d.pages.file, d.passed))
	_, err := pages.readHeader()
	d.check(err)
	d.readDictionary(&pages)
}

func (d *decoder) readDictionary(pages *pageStream) {
	body, err := pages.readBody(&d.dictionaryRoom.body)
	d.check(err)
	header := pages.header.DictionaryPageHeader.V
	count, all := int(header.NumValues), values{}
	switch {
	case header.Encoding != format.Plain && header.Encoding != olderDictionary:
		err = fmt.Errorf("its dictionary is encoded as %v", header.Encoding)
	case d.leaf.physical == format.Boolean:
		d.valueRuns = packedBits(body)
		all = d.booleans(count, &d.dictionaryRoom)
	default:
		all, err = d.plainValues(body, count, &d.dictionaryRoom)
	}
	d.check(err)
	d.dictionary, d.passed = d.cut(&all, count), chunk{}
	d.dictionaries++
}

// startLevels returns what follows them.
func (d *decoder) startLevels(header *format.PageHeader, body []byte) []byte {
	first, second := &header.DataPageHeader, &header.DataPageHeaderV2
	start := func(highest byte, used format.Encoding, length int32) runs {
		levels := runs{width: bits.Len8(highest)}
		switch {
		case header.Type == format.DataPageV2 && second.Valid:
			levels.data, body = d.split(body, uint32(length))
		case header.Type != format.DataPage || !first.Valid:
			d.check(errors.New("its header is not that of its type"))
		case highest == 0:
		case used == format.RLE:
			levels.data, body = d.splitCounted(body)
		default:
			d.check(refusal{fmt.Errorf("its levels are encoded as %v, and cannot be read: write the file again", used)})
		}
		return levels
	}
	d.repetitionRuns = start(d.leaf.repeats, first.V.RepetitionLevelEncoding, second.V.RepetitionLevelsByteLength)
	d.definitionRuns = start(d.leaf.defined, first.V.DefinitionLevelEncoding, second.V.DefinitionLevelsByteLength)
	return body
}

func (d *decoder) split(data []byte, length uint32) (first, rest []byte) {
	if uint64(length) > uint64(len(data)) {
		d.check(errFewRuns)
	}
	return data[:length], data[length:]
}

// splitCounted is for bytes that follow their length.
func (d *decoder) splitCounted(data []byte) (first, rest []byte) {
	length, rest := d.split(data, 4)
	return d.split(rest, binary.LittleEndian.Uint32(length))
}

func (d *decoder) startValues(data []byte, used format.Encoding) {
	var err error
	d.indexed = used == format.RLEDictionary || used == olderDictionary
	if d.indexed && d.passed.length > 0 {
		d.readPassedDictionary()
	}
	d.unread, d.valueRuns = values{}, runs{width: 1}
	switch isBoolean := d.leaf.physical == format.Boolean; {
	case len(data) == 0: // all are null, or the one value that there is
		d.valueRuns.width = lo.Ternary(d.indexed && d.dictionary.count == 1, 0, 1)
	case d.indexed:
		d.valueRuns = runs{width: int(data[0]), data: data[1:]}
	case isBoolean && used == format.Plain:
		d.valueRuns = packedBits(data)
	case isBoolean && used == format.RLE:
		d.valueRuns.data, _ = d.splitCounted(data)
	case isBoolean:
		err = fmt.Errorf("its booleans are encoded as %v", used)
	case used == format.Plain:
		d.unread, err = d.plainValues(data, d.left, &d.pageRoom)
	default:
		d.unread, err = d.decodedValues(data, used, d.left, &d.pageRoom)
	}
	d.check(err)
}

// take decodes n of the entries that are ready.
func (d *decoder) take(n int, s *stretch) {
	*s = stretch{entries: n, present: n}
	d.left -= n
	if n > 0 && d.leaf.repeats > 0 {
		s.repetitions = d.numbers(&d.repetitionRuns, &d.repetitionRoom, n)
	}
	if defined := int32(d.leaf.defined); n > 0 && defined > 0 && !d.definitionRuns.skipAll(n, defined) {
		levels, absent := d.numbers(&d.definitionRuns, &d.definitionRoom, n), 0
		for _, level := range levels {
			absent += int(uint32(-(level ^ defined)) >> 31)
		}
		if absent > 0 {
			s.definitions, s.present = levels, n-absent
		}
	}
	switch {
	case s.present == 0:
	case d.indexed:
		s.values, s.indexes = d.dictionary, d.numbers(&d.valueRuns, &d.indexRoom, s.present)
	case d.leaf.physical == format.Boolean:
		s.values = d.booleans(s.present, &d.pageRoom)
	default:
		s.values = d.cut(&d.unread, s.present)
	}
	if d.left == 0 && n > 0 && (d.repetitionRuns.overclaims() || d.definitionRuns.overclaims() || d.valueRuns.overclaims()) {
		d.check(errors.New("it has more levels or indexes than its header says"))
	}
}

func (d *decoder) cut(from *values, n int) values {
	if uint(n) > uint(from.count) {
		d.check(errFewValues)
	}
	return from.cut(n, d.leaf.width)
}

func (d *decoder) numbers(from *runs, room *[]int32, n int) []int32 {
	numbers := d.pages.file.resize(room, n)
	d.check(from.read(numbers))
	return numbers
}

// booleans gives each a byte.
func (d *decoder) booleans(n int, room *valueBuffers) values {
	data := d.pages.file.resize(&room.decoded, n)
	for at := 0; at < n; at += stretchEntries {
		for i, bit := range d.numbers(&d.valueRuns, &d.indexRoom, min(n-at, stretchEntries)) {
			data[at+i] = byte(uint32(-bit) >> 31)
		}
	}
	return values{count: n, data: data}
}
