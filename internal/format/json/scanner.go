// Package json reads and writes JSON by the rules of package schema. Where those
// are silent it does as encoding/json/v2, to which it leaves the types with JSON methods.
package json

import (
	"encoding/binary"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"github.com/thence/thence/internal/mem"
)

const maxDepth = 10_000

// A scanner steps through a text that is UTF-8. After its first fault it stands at the end.
type scanner struct {
	text      string
	at, depth int
	fault     error
	unescaped []byte
}

var errUnfinished = errors.New("the JSON value is unfinished")

func (s *scanner) fail(format string, args ...any) {
	switch {
	case s.fault != nil:
	case s.at >= len(s.text):
		s.fault = errUnfinished
	default:
		s.fault = fmt.Errorf("invalid JSON at %.20q: %s", s.text[s.at:], fmt.Sprintf(format, args...))
	}
	s.at = len(s.text)
}

// peek passes over white space, and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// enter passes the bracket that opens an array or an object, and reports whether it holds anything.
func (s *scanner) enter(closing byte) bool {
	if s.depth == maxDepth {
		s.fail("it nests more than %d deep", maxDepth)
		return false
	}
	s.at, s.depth = s.at+1, s.depth+1
	return s.peek() != closing || s.next(closing)
}

// next passes a comma or the closing bracket, and reports whether there is more.
func (s *scanner) next(closing byte) bool {
	switch s.peek() {
	case ',':
		s.at++
		return true
	case closing:
		s.at, s.depth = s.at+1, s.depth-1
	default:
		s.fail("a comma or %c is missing", closing)
	}
	return false
}

func (s *scanner) expect(c byte, what string) bool {
	if s.peek() != c {
		s.fail("%s is missing", what)
		return false
	}
	return true
}

func (s *scanner) colon() {
	if s.expect(':', "a colon") {
		s.at++
	}
}

// quoted passes a string, and returns it with its quotes.
func (s *scanner) quoted() (literal string, escaped bool) {
	if !s.expect('"', "a quote") {
		return `""`, false
	}
	start := s.at
	for s.at = nextSpecial(s.text, start+1); s.at < len(s.text) && s.text[s.at] == '\\'; s.at = nextSpecial(s.text, s.at+2) {
		escaped = true
		rest := s.text[s.at+1:]
		if strings.IndexAny(rest[:min(1, len(rest))], `"\/bfnrtu`) < 0 || rest[0] == 'u' && (len(rest) < 5 || strings.Trim(rest[1:5], "0123456789abcdefABCDEF") != "") {
			s.fail("the escape is unknown")
		}
	}
	if s.at >= len(s.text) || s.text[s.at] != '"' {
		s.fail("a control character needs an escape")
		return `""`, false
	}
	s.at++
	return s.text[start:s.at], escaped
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

var errSurrogate = errors.New("has half of a surrogate pair, which is no character")

// content passes a string, and returns its text, which is valid until the next call.
func (s *scanner) content() (_ string, err error) {
	literal, escaped := s.quoted()
	if !escaped {
		return literal[1 : len(literal)-1], nil
	}
	s.unescaped, err = jsontext.AppendUnquote(s.unescaped[:0], literal)
	if err != nil {
		return literal, errSurrogate
	}
	return mem.StringOf(s.unescaped), nil
}

// word passes a number or a literal. Like Python, it takes NaN and Infinity for numbers.
func (s *scanner) word() string {
	rest := s.text[s.at:]
	n := numberLength(rest)
	if n == 0 {
		for _, literal := range [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
			if strings.HasPrefix(rest, literal) {
				s.at += len(literal)
				return literal
			}
		}
		s.fail("a value is missing")
	}
	s.at += n
	return rest[:n]
}

// numberLength returns the length of the number that starts a text, or 0.
func numberLength(text string) int {
	start := len(text) - len(strings.TrimPrefix(text, "-"))
	end := pastDigits(text, start)
	if end == start || text[start] == '0' && end > start+1 {
		return 0
	}
	if end < len(text) && text[end] == '.' && pastDigits(text, end+1) > end+1 {
		end = pastDigits(text, end+1)
	}
	if end+1 < len(text) && text[end]|0x20 == 'e' {
		power := end + 1
		if text[power] == '+' || text[power] == '-' {
			power++
		}
		if pastDigits(text, power) > power {
			return pastDigits(text, power)
		}
	}
	return end
}

func pastDigits(text string, at int) int {
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	return at
}

// skip passes a value, and returns it.
func (s *scanner) skip() string {
	first := s.peek()
	start := s.at
	switch first {
	case '"':
		s.quoted()
	case '{':
		for more := s.enter('}'); more; more = s.next('}') {
			s.quoted()
			s.colon()
			s.skip()
		}
	case '[':
		for more := s.enter(']'); more; more = s.next(']') {
			s.skip()
		}
	default:
		s.word()
	}
	return s.text[start:s.at]
}
