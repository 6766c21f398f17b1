package json

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/source"
	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/lines"
	"github.com/thence/thence/internal/mem"
)

// A stream finds the values of a file: one after another, or in arrays.
type stream struct {
	text *lines.Text
	// block is the text that has been read, of which all before at is done with.
	block string
	at    int
	ended bool
}

// Each passes to parse, as UTF-8, each element of a top-level array and each other top-level
// value, and rejects one that is not text. Both report whether the feed wants more.
func Each(file lines.File, feed format.Feed, parse func(offset int64, value string) bool) (bool, error) {
	text, err := file.Text(0, file.Size())
	if err != nil {
		return false, err
	}
	feed.File(file.Name(), text.Line)
	s := &stream{text: text}
	// last is the last token inside an array, and 0 outside one.
	for last := byte(0); ; {
		token, err := s.next(last == 0)
		offset := text.Key(text.Offset() + int64(s.at-len(token)))
		switch {
		case err != nil:
		case token == "" && last == 0:
			return true, nil
		case token == "":
			err = errors.New("the array is never closed: the file is cut short")
		case token == "[" || token == "," && last == aValue:
			last = token[0]
		case token == "]" && (last == aValue || last == '['):
			last = 0
		case last == aValue || token == "," || token == "]" || token == "}":
			err = fmt.Errorf("invalid JSON at %.20q: records follow each other, or stand in one array with commas between", token)
		default:
			last = lo.Ternary[byte](last == 0, 0, aValue)
			feed.At(offset)
			value, err := text.Decode(token)
			if err != nil && !feed.Reject(strings.Clone(token), err) || err == nil && !parse(offset, value) {
				return false, nil
			}
		}
		if err != nil {
			line, lineErr := text.Line(offset)
			return false, errors.Join(source.LineError{Line: line, Err: err}, lineErr)
		}
	}
}

const aValue = 'v'

// next returns a whole value, or one mark, or "" at the end. At the top, a bracket is a mark.
func (s *stream) next(top bool) (string, error) {
	for {
		s.at = len(s.block) - len(strings.TrimLeft(s.block[s.at:], " \t\r\n\ufeff"))
		rest := s.block[s.at:]
		n, whole := extent(rest)
		if top && strings.HasPrefix(rest, "[") {
			n, whole = 1, true
		}
		if n > s.text.File.MaxRecord {
			return "", s.text.File.TooLong()
		}
		if whole || s.ended {
			s.at += n
			return rest[:n], nil
		}
		block, err := s.text.Next(rest)
		s.block, s.at, s.ended = block, 0, errors.Is(err, io.EOF)
		if err != nil && !s.ended {
			return "", err
		}
	}
}

// extent finds the end of the value that starts a text, by its brackets and quotes
// alone, so that a value with a fault inside it is one bad record.
func extent(text string) (n int, whole bool) {
	depth := 0
	for ; n < len(text); n++ {
		switch c := text[n]; {
		case depth == 0 && n > 0 && strings.IndexByte(" \t\r\n,[]{}\"", c) >= 0:
			return n, true
		case c == '"':
			for n = nextSpecial(text, n+1); n < len(text) && text[n] != '"'; {
				n = nextSpecial(text, n+lo.Ternary(text[n] == '\\', 2, 1))
			}
			if depth == 0 && n < len(text) {
				return n + 1, true
			}
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']' || c == ',' && depth == 0:
			depth--
			if depth <= 0 {
				return n + 1, true
			}
		}
	}
	return len(text), false
}

// nextSpecial finds a quote, a backslash or a control character, eight bytes at a time.
func nextSpecial(text string, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(mem.BytesOf(text[at : at+8]))
		// Flipping one bit puts the quote next to the control characters, and the space beyond it.
		if found := (((word ^ 2*ones) - 0x21*ones) | ((word ^ '\\'*ones) - ones)) &^ word & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return min(at, len(text))
}
