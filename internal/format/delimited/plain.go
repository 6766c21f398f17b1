package delimited

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/scan"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A plainReader reads the rows of the usual dialects, whose cells all end at one of a few bytes.
// It finds a row's cells first, so that none waits for the one before, and then reads them kind by kind.
type plainReader struct {
	*Decoder
	stopSet scan.Set
	// stops are the marks of the text in hand.
	stops scan.Marks
	// starts has the index of each step's cell, and of what follows the last.
	starts []int
	// The steps, by what their plain cells need: parsed ones need none of the checks of [Decoder.store].
	integers              []integerStep
	texts, parsed, others []*step
	// fields counts them all.
	fields int

	// Vectors read up to batch rows at a time, into as many variables. They leave each row's starts,
	// how many of its integers they stored, and its offset, followed by the next row's.
	batch      int
	recordSize uintptr
	rowStarts  []int
	stored     [largestBatch]int
	offsets    [largestBatch + 1]int64
	// careful has the bytes that may start an empty row or a comment.
	careful [256]bool
}

const largestBatch = 64

// Batch returns how many variables of a size, side by side, [Input.Read] needs.
func Batch(size uintptr) int { return int(min(largestBatch, 1+8<<10/max(size, 1))) }

type integerStep struct {
	index        int
	offset, size uintptr
	largest      uint64
}

// newPlainReader returns nil for any other dialect.
func newPlainReader(d *Decoder) *plainReader {
	if len(d.dialect.Delimiter) > 1 || d.dialect.Padding != NoPadding || d.dialect.CR >= LoneCRIsText {
		return nil
	}
	p := &plainReader{Decoder: d, stopSet: scan.Set{Bytes: [4]byte{d.dialect.Delimiter[0], '"', '\r', '\n'}}, starts: make([]int, len(d.steps)+1)}
	for i := range d.steps {
		switch s := &d.steps[i]; {
		case s.Column == nil:
		case s.reach == nil && s.Reads == schema.String:
			p.texts = append(p.texts, s)
		case isText(s.Reads) || d.dialect.Missing != nil || s.doubtsPoint && d.pointMayGroup:
			p.others = append(p.others, s)
		case s.reach == nil && (s.Reads == schema.Int || s.Reads == schema.Uint):
			p.integers = append(p.integers, integerStep{i, s.offset, s.size, s.Largest()})
		default:
			p.parsed = append(p.parsed, s)
		}
	}
	p.fields = len(p.integers) + len(p.texts) + len(p.parsed) + len(p.others)
	return p
}

// useVectors prepares [plainReader.run], for a record that is the first of a [Batch].
func (p *plainReader) useVectors(recordSize uintptr) {
	if !hasVectors || p.settles {
		return
	}
	p.recordSize, p.batch = recordSize, min(Batch(recordSize), 1+1<<10/len(p.starts))
	// Hops and fills serve the first variable alone, and a user's parser must not fail before the rows above are passed on.
	if p.cleared.IsValid() || p.fills != nil || slices.ContainsFunc(p.steps, func(s step) bool { return s.Column != nil && s.Reads == schema.Text }) {
		p.batch = 1
	}
	p.rowStarts = make([]int, p.batch*len(p.starts))
	for b := range p.careful {
		p.careful[b] = b <= ' ' || byte(b) == p.dialect.Delimiter[0] || strings.IndexByte(p.dialect.Comment, byte(b)) == 0
	}
}

// findCells fills starts, and returns the index of the row's line end, or -1 unless the row is plainly sound.
func (p *plainReader) findCells(text string, at int) (end int) {
	const stride = 56
	starts, delimiter, cells := p.starts, p.stopSet.Bytes[0], 1
	starts[0] = at
	for {
		stops := p.stops.From(at) & (1<<stride - 1)
		for ; stops != 0; stops &= stops - 1 {
			end = at + bits.TrailingZeros64(stops)
			if uint(end) >= uint(len(text)) {
				return -1
			}
			if uint(cells) < uint(len(starts)) {
				starts[cells] = end + 1
			}
			if text[end] != delimiter {
				break
			}
			cells++
		}
		switch {
		case stops == 0:
			at += stride
		case text[end] == '\n' || text[end] == '\r':
			if cells < p.least || cells > p.most {
				return -1
			}
			return end
		case text[end] != '"' || !p.dialect.Quotes || p.dialect.Backslashes || end != starts[0] && text[end-1] != delimiter:
			return -1
		default:
			for at = end; text[at] == '"'; at++ {
				for at = p.stops.Next(at + 1); at+1 < len(text) && text[at] != '"'; {
					at = p.stops.Next(at + 1)
				}
				if at+1 >= len(text) {
					return -1
				}
			}
			if text[at] != delimiter && !atLineEnd(text, at) {
				return -1
			}
		}
	}
}

// readDigits stores integers for as long as their cells are up to 16 bare digits, and returns the rest.
func readDigits(record mem.Address, integers []integerStep, starts []int, text string) []integerStep {
	for i := range integers {
		s := &integers[i]
		at, end := starts[s.index], starts[s.index+1]-1
		if uint(end-at-1) >= 16 || at+8 > len(text) {
			return integers[i:]
		}
		digits := scan.DigitValues(scan.WholeWord(text, at)) << (8 * (at - end) & 63)
		value, wrong := scan.Join(digits), scan.NonDigits(digits)
		if end-at > 8 {
			digits = scan.DigitValues(scan.WholeWord(text, end-8))
			value, wrong = value*1e8+scan.Join(digits), wrong|scan.NonDigits(digits)
		}
		if wrong != 0 || value > s.largest {
			return integers[i:]
		}
		record.Plus(s.offset).SetBits(s.size, value)
	}
	return nil
}

// run passes on the rows that start from at to end, after the text's first, until one needs more than vectors and
// [plainReader.read]. It is [Decoder.Decode] without the questions that the usual row does not raise.
func (p *plainReader) run(text string, at, end, longest int, start int64, feed format.Feed, emit Emit) (next int, more bool) {
	for p != nil && p.batch > 0 && text[len(text)-1] == '\n' {
		p.clear()
		first, n := p.record, readByVectors(p, text, at, end, longest, start)
		for i, stored := range p.stored[:n] {
			if stored == p.fields {
				continue
			}
			p.record = first.Index(i, p.recordSize)
			feed.At(p.offsets[i])
			if !p.read(text, p.rowStarts[i*len(p.starts):], stored) {
				n = i
				break
			}
		}
		p.record, at = first, int(p.offsets[n]-start)
		if n > 0 && !emit(p.offsets[:n]) {
			return at, false
		}
		if n < p.batch {
			break
		}
	}
	return at, true
}

// read stores a row's cells, but for the first integers, and reports whether all fit their fields.
func (p *plainReader) read(text string, starts []int, stored int) bool {
	for rest := readDigits(p.record, p.integers[stored:], starts, text); len(rest) > 0; rest = readDigits(p.record, rest[1:], starts, text) {
		if s := &p.steps[rest[0].index]; !p.parse(s, s.in(text, starts)) {
			return false
		}
	}
	for _, s := range p.texts {
		if cell := s.in(text, starts); cell == "" || cell[0] != '"' {
			*mem.At[string](p.record.Plus(s.offset)) = cell
		} else {
			*mem.At[string](p.record.Plus(s.offset)) = unquote(cell)
		}
	}
	for _, s := range p.parsed {
		if !p.parse(s, s.in(text, starts)) {
			return false
		}
	}
	for _, s := range p.others {
		if p.store(s, p.cell(s.in(text, starts))) != nil {
			return false
		}
	}
	return p.watched == nil || !p.header.suspects(p.cell(p.watched.in(text, starts)).Text)
}

func (p *plainReader) parse(s *step, cell string) bool {
	switch {
	case !isTrim(cell) || cell[0] == '"':
		return p.store(s, p.cell(cell)) == nil
	case s.reach != nil:
		return s.parser.Parse(s.Type, s.reach(p.record), cell) == nil
	}
	return s.parser.Parse(s.Type, p.record.Plus(s.offset), cell) == nil
}

// in returns the step's cell as it is stored.
func (s *step) in(text string, starts []int) string {
	return text[starts[s.index] : starts[s.index+1]-1]
}

func (p *plainReader) cell(stored string) Cell {
	if stored != "" && stored[0] == '"' {
		return Cell{Text: unquote(stored)}
	}
	return Cell{Text: stored, Missing: p.dialect.isMissing(stored)}
}

func unquote(cell string) string {
	cell = cell[1 : len(cell)-1]
	if strings.IndexByte(cell, '"') < 0 {
		return cell
	}
	return strings.ReplaceAll(cell, `""`, `"`)
}
