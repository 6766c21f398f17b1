// Package json reads and writes JSON by the rules of package schema. Where those
// are silent it does as encoding/json/v2, to which it leaves the types with JSON methods.
package json

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strings"

	"github.com/thence/thence/internal/format/scan"
	"github.com/thence/thence/internal/mem"
)

const maxDepth = 10_000

// A scanner steps through a text that is UTF-8. After its first fault it stands at the end.
type scanner struct {
	text      string
	at, depth int
	fault     error
	specials  scan.Marks
	unescaped []byte
}

// special are the bytes that end the plain part of a string.
var special = scan.Set{Bytes: [4]byte{'"', '\\'}, UpTo: ' ' - 1}

func (s *scanner) start(text string) {
	s.text, s.at, s.specials = text, 0, s.specials.Mark(text, &special)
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
		if c := s.text[s.at]; c > ' ' || !isSpace(c) {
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
	for s.at = s.specials.Next(start + 1); s.at < len(s.text) && s.text[s.at] == '\\'; s.at = s.specials.Next(min(s.at+2, len(s.text))) {
		escaped = true
		if escapeLength(s.text[s.at:]) == 0 {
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
func numberLength(text string) int { return max(pastNumber(text, 0), 0) }

// pass is [pass], unless that could go deeper than is allowed.
func (s *scanner) pass(at int) int {
	if s.depth >= maxDepth-mostPassed-1 {
		return -1
	}
	return pass(s.text, s.specials, at)
}

// skip passes a value, and returns it.
func (s *scanner) skip() string {
	first := s.peek()
	start := s.at
	if end := s.pass(start); end >= 0 {
		s.at = end
		return s.text[start:end]
	}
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
