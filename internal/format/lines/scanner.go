package lines

import (
	"errors"
	"io"
	"strings"
)

// A Scanner cuts out the lines that start in a range of offsets.
type Scanner struct {
	// KeepCR, set before the first call, makes LF the only line ending.
	KeepCR bool

	window *Window
	end    int64
	check  func(string) bool

	block   string // whole lines
	offset  int64  // of the block
	checked bool
	next    int // in the block, of the next line
	cr      int // in the block, of the first CR from next on, or the block's length
	rest    int // length of the unfinished line after the block

	first, count int64
	err          error
}

// NewScanner scans the window's lines that start before end. The function
// check is given many lines at once; see [Scanner.Checked].
func NewScanner(window *Window, end int64, check func(string) bool) *Scanner {
	return &Scanner{window: window, end: end, check: check, first: window.offset}
}

// SkipLine passes over the line that the window starts in, without keeping it
// and without reading far past the end. It must come before Next.
func (s *Scanner) SkipLine() {
	for keep := 0; s.window.offset+int64(len(s.window.buffer)-keep) < s.end; {
		block, err := s.window.fill(keep)
		if err != nil {
			s.err = err
			return
		}
		keep = 0
		at := s.firstBreak(block)
		switch {
		case at < 0:
			continue
		case block[at:] == "\r":
			keep = 1
			continue
		case strings.HasPrefix(block[at:], "\r\n"):
			at++
		}
		s.first = s.window.offset + int64(at+1)
		s.load(block[at+1:], s.first)
		return
	}
	s.err = io.EOF
}

func (s *Scanner) firstBreak(text string) int {
	at := strings.IndexByte(text, '\n')
	if s.KeepCR {
		return at
	}
	if at >= 0 {
		text = text[:at]
	}
	if cr := strings.IndexByte(text, '\r'); cr >= 0 {
		return cr
	}
	return at
}

// Next returns a line, without its ending, and its offset.
// It returns false at the end or after an error.
func (s *Scanner) Next() (line string, offset int64, ok bool) {
	if s.next >= len(s.block) && !s.refill() {
		return "", 0, false
	}
	start := s.next
	offset = s.offset + int64(start)
	if offset >= s.end {
		return "", 0, false
	}
	line = s.block[start:s.cr]
	if n := strings.IndexByte(line, '\n'); n >= 0 {
		line, s.next = line[:n], start+n+1
	} else {
		s.passCR()
	}
	s.count++
	if len(line) > s.window.limit {
		s.block, s.err = "", ErrTooLong
		return "", 0, false
	}
	return line, offset, true
}

func (s *Scanner) passCR() {
	s.next = s.cr + 1
	if s.next < len(s.block) && s.block[s.next] == '\n' {
		s.next++
	}
	s.findCR()
}

func (s *Scanner) findCR() {
	s.cr = len(s.block)
	if s.next < len(s.block) && !s.KeepCR {
		if n := strings.IndexByte(s.block[s.next:], '\r'); n >= 0 {
			s.cr = s.next + n
		}
	}
}

func (s *Scanner) refill() bool {
	for s.err == nil && s.offset+int64(len(s.block)) < s.end {
		var block string
		block, s.err = s.window.fill(s.rest)
		switch {
		case s.err == nil, errors.Is(s.err, io.EOF):
			s.load(block, s.window.offset)
			if s.block != "" {
				return true
			}
		case errors.Is(s.err, ErrTooLong):
			s.count++
		}
	}
	return false
}

// load takes the whole lines of text. A last CR waits for the LF that may follow.
func (s *Scanner) load(text string, offset int64) {
	whole := len(text)
	if s.err == nil {
		whole = len(strings.TrimSuffix(text, "\r"))
		for whole > 0 && text[whole-1] != '\n' && (text[whole-1] != '\r' || s.KeepCR) {
			whole--
		}
	}
	s.block, s.offset, s.rest, s.next = text[:whole], offset, len(text)-whole, 0
	s.checked = s.check(s.block)
	s.findCR()
}

// Checked reports whether the last line is among many that passed the check together.
func (s *Scanner) Checked() bool { return s.checked }

// Place returns the offset of the scanner's first line, and the number, counting
// that one as 1, of the line that was last returned or found too long.
func (s *Scanner) Place() (first, number int64) { return s.first, s.count }

// Err returns what stopped the scanner short of its end.
func (s *Scanner) Err() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}
