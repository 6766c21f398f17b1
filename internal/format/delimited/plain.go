package delimited

import (
	"math/bits"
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
	fields    int
	byVectors bool
}

type integerStep struct {
	index   int
	to      mem.Address
	size    uintptr
	largest uint64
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
			p.integers = append(p.integers, integerStep{i, d.record.Plus(s.offset), s.size, s.Largest()})
		default:
			p.parsed = append(p.parsed, s)
		}
	}
	p.fields, p.byVectors = len(p.integers)+len(p.texts)+len(p.parsed)+len(p.others), hasVectors
	return p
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
func readDigits(integers []integerStep, starts []int, text string) []integerStep {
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
		s.to.SetBits(s.size, value)
	}
	return nil
}

// run passes on the rows that start from at to end, after the text's first, until one needs more than vectors and
// [plainReader.read]. It is [Decoder.Decode] without the questions that the usual row does not raise.
func (p *plainReader) run(text string, at, end, longest int, start int64, feed format.Feed, emit func(offset int64) bool) (next int, more bool) {
	if p == nil || !p.byVectors || p.settles || p.dialect.Comment != "" {
		return at, true
	}
	for delimiter := p.stopSet.Bytes[0]; at < end && text[at] > ' ' && text[at] != delimiter; at = next {
		p.clear()
		stop, stored := readByVectors(p, text, at)
		if stop < 0 {
			break
		}
		next = pastLineEnd(text, stop)
		feed.At(start + int64(at))
		if text[next-1] != '\n' || next-at > longest || stored != p.fields && !p.read(text, stored) {
			break
		}
		if !emit(start + int64(at)) {
			return at, false
		}
	}
	return at, true
}

// read stores the cells that were found, but for the first integers, and reports whether all fit their fields.
func (p *plainReader) read(text string, stored int) bool {
	for rest := readDigits(p.integers[stored:], p.starts, text); len(rest) > 0; rest = readDigits(rest[1:], p.starts, text) {
		if !p.parse(&p.steps[rest[0].index], text) {
			return false
		}
	}
	for _, s := range p.texts {
		if cell := p.stored(s, text); cell == "" || cell[0] != '"' {
			*mem.At[string](p.record.Plus(s.offset)) = cell
		} else {
			*mem.At[string](p.record.Plus(s.offset)) = unquote(cell)
		}
	}
	for _, s := range p.parsed {
		if !p.parse(s, text) {
			return false
		}
	}
	for _, s := range p.others {
		if p.store(s, p.cell(s, text)) != nil {
			return false
		}
	}
	return p.watched == nil || !p.header.suspects(p.cell(p.watched, text).Text)
}

func (p *plainReader) parse(s *step, text string) bool {
	cell := p.stored(s, text)
	switch {
	case !isTrim(cell) || cell[0] == '"':
		return p.store(s, p.cell(s, text)) == nil
	case s.reach != nil:
		return s.parser.Parse(s.Type, s.reach(p.record), cell) == nil
	}
	return s.parser.Parse(s.Type, p.record.Plus(s.offset), cell) == nil
}

func (p *plainReader) stored(s *step, text string) string {
	return text[p.starts[s.index] : p.starts[s.index+1]-1]
}

func (p *plainReader) cell(s *step, text string) Cell {
	cell := p.stored(s, text)
	if cell != "" && cell[0] == '"' {
		return Cell{Text: unquote(cell)}
	}
	return Cell{Text: cell, Missing: p.dialect.isMissing(cell)}
}

func unquote(cell string) string {
	cell = cell[1 : len(cell)-1]
	if strings.IndexByte(cell, '"') < 0 {
		return cell
	}
	return strings.ReplaceAll(cell, `""`, `"`)
}
