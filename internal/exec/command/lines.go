package command

import (
	"strconv"
	"strings"

	"github.com/thence/thence/internal/plan/printable"
)

// A splitter cuts blocks into lines, which end with LF, CRLF or CR, as Hadoop's do.
type splitter struct {
	yield func(line string) bool
	// A line of more than longest bytes ends the splitting, and sets overlong, unless clips says to keep its end.
	longest         int
	clips, overlong bool
	partial         []byte
	afterCR         bool
}

func (s *splitter) add(block string) bool {
	text := block
	if s.afterCR {
		text = strings.TrimPrefix(text, "\n")
	}
	s.afterCR = strings.HasSuffix(block, "\r")
	if strings.Contains(text, "\r") {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	}
	for {
		line, rest, ended := strings.Cut(text, "\n")
		if !s.clips && len(s.partial)+len(line) > s.longest {
			s.overlong = true
			return false
		}
		if !ended {
			s.partial = lastBytes(append(s.partial, line...), s.longest)
			return true
		}
		if len(s.partial) > 0 {
			line, s.partial = string(s.partial)+line, nil
		}
		if !s.yield(line) {
			return false
		}
		text = rest
	}
}

// end passes on a last line that has no ending.
func (s *splitter) end() bool { return len(s.partial) == 0 || s.yield(string(s.partial)) }

func lastBytes(b []byte, n int) []byte { return b[max(0, len(b)-n):] }

// Stderr is what is kept of a program's standard error.
type Stderr struct {
	// Counters are those of Hadoop Streaming's lines "reporter:counter:group,name,n", by "group,name".
	Counters map[string]int64

	lines splitter
	tail  []byte
}

func (s *Stderr) add(block string) {
	s.lines.yield, s.lines.longest, s.lines.clips = s.addLine, blockSize, true
	s.lines.add(block)
}

func (s *Stderr) addLine(line string) bool {
	const tailSize = 2 << 10
	if !s.count(line) && !strings.HasPrefix(line, "reporter:status:") {
		s.tail = lastBytes(append(append(s.tail, line...), '\n'), tailSize)
	}
	return true
}

func (s *Stderr) count(line string) bool {
	counter, isCounter := strings.CutPrefix(line, "reporter:counter:")
	if !isCounter || strings.Count(counter, ",") != 2 {
		return false
	}
	name, amount, _ := strings.CutLast(strings.TrimSpace(counter), ",")
	n, err := strconv.ParseInt(strings.TrimSpace(amount), 10, 64)
	if err != nil {
		return false
	}
	if s.Counters == nil {
		s.Counters = map[string]int64{}
	}
	s.Counters[strings.Clone(name)] += n
	return true
}

// Tail returns the end of the other lines, made printable.
func (s *Stderr) Tail() string { return printable.Lines(strings.Trim(string(s.tail), "\n")) }
