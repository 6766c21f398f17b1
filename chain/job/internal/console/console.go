// Package console shows executions on a terminal: bars while they run, and a summary after.
package console

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/thence/thence/chain"
)

const (
	eraseDown = "\x1b[J"
	wrapOff   = "\x1b[?7l"
	wrapOn    = "\x1b[?7h"
)

// A Console is a terminal. A nil one shows nothing.
//
// Bars are drawn below the cursor, which then goes back to where it was. So
// whatever else the program prints is never erased by the next drawing.
type Console struct {
	terminal *os.File

	mu     sync.Mutex
	all    []*Bars
	drawn  bool
	closed bool
}

// Open returns nil unless the file is a terminal.
func Open(file *os.File) *Console {
	if !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return &Console{terminal: file, closed: os.Getenv("TERM") == "dumb" || !enableControlCodes(file)}
}

// Bars are the lines of one execution. Nil ones show nothing.
type Bars struct {
	console *Console
	report  chain.Report
	hidden  bool
}

// Bars returns the lines for a new execution.
func (c *Console) Bars() *Bars {
	if c == nil {
		return nil
	}
	return &Bars{console: c}
}

// Show draws the report, or takes the bars away if it is done.
func (b *Bars) Show(report chain.Report) {
	if b == nil {
		return
	}
	if report.Done {
		b.Hide()
		return
	}
	c := b.console
	c.mu.Lock()
	defer c.mu.Unlock()
	if b.hidden {
		return
	}
	b.report = report
	if !slices.Contains(c.all, b) {
		c.all = append(c.all, b)
	}
	c.draw()
}

// Hide takes the bars away for good. They are off the screen when it returns.
func (b *Bars) Hide() {
	if b == nil {
		return
	}
	c := b.console
	c.mu.Lock()
	defer c.mu.Unlock()
	b.hidden = true
	c.all = slices.DeleteFunc(c.all, func(other *Bars) bool { return other == b })
	c.erase()
}

// Close takes all bars away for good. A summary can still be shown.
func (c *Console) Close() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.erase()
}

// EndLine moves past the ^C that a terminal echoes.
func (c *Console) EndLine() {
	if c != nil {
		c.print("\n")
	}
}

// Summarize shows the stages, counters and trapped records of the last of all the executions that have ended.
func (c *Console) Summarize(executions []chain.Report, all int) {
	if c != nil {
		width, _ := c.size()
		c.print(summary(executions, all, width))
	}
}

func (c *Console) draw() {
	if c.closed || !inForeground(c.terminal) {
		return
	}
	width, height := c.size()
	var lines []string
	for _, bars := range c.all {
		lines = append(lines, progress(bars.report, width, max((height-2)/len(c.all), 1))...)
	}
	lines = lines[:min(len(lines), max(height-1, 0))]
	if len(lines) == 0 {
		return
	}
	// With wrapping off, a line of wide characters still takes one row.
	c.print(fmt.Sprintf("%s%s\r\n%s\r\x1b[%dA%s", eraseDown, wrapOff, strings.Join(lines, "\r\n"), len(lines), wrapOn))
	c.drawn = true
}

func (c *Console) erase() {
	if c.drawn && inForeground(c.terminal) {
		c.print(eraseDown)
	}
	c.drawn = false
}

func (c *Console) size() (width, height int) {
	width, height, err := term.GetSize(int(c.terminal.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// print ignores errors: a job should not fail because nobody is looking.
func (c *Console) print(text string) { _, _ = c.terminal.WriteString(text) }
