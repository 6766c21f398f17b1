package delimited

import "strings"

// An Effect is what a stretch of whole lines does to the one bit of state that
// a line can start in: inside a quoted cell, or at the start of a record.
//
// A run of an even number of quotes never changes the state. An odd run where
// a cell could start flips it. Any other odd run either closes a quoted cell or
// is plain text, and leaves the state outside whatever it was. So a stretch can
// be judged alone, from its end, and usually by its last quoted cell.
type Effect struct {
	// Settles reports that the state after does not depend on the state before.
	Settles bool
	// Flips reports that the state after is the opposite of the state before or,
	// with Settles, that it is inside.
	Flips bool
}

// After gives the state after the stretch from the state before it.
func (e Effect) After(inside bool) bool { return (inside && !e.Settles) != e.Flips }

// Then is the effect of this stretch and the next together.
func (e Effect) Then(next Effect) Effect {
	return Effect{Settles: e.Settles || next.Settles, Flips: next.After(e.Flips)}
}

// Effect judges a stretch of text that begins at the start of a line.
func (d *Dialect) Effect(text string) (effect Effect) {
	if d.Comment == "" || !d.Quotes || !strings.Contains(text, d.Comment) {
		return d.quotesEffect(text)
	}
	for at, next := 0, 0; at < len(text); at = next {
		next = d.nextLine(text, at)
		line := d.quotesEffect(text[at:next])
		if d.isComment(text, at) {
			// Outside quotes it is a comment, and inside them it may close the cell.
			line = Effect{Settles: !line.After(true)}
		}
		effect = effect.Then(line)
	}
	return effect
}

func (d *Dialect) quotesEffect(text string) (effect Effect) {
	for end := len(text); d.Quotes; {
		start, length := lastQuotes(text[:end])
		if length == 0 {
			break
		}
		// After a backslash, the first quote is text whether or not a cell is open.
		if length%2 == 1 != d.isEscaped(text, start) {
			if !d.atCellStart(text, start) {
				effect.Settles = true
				break
			}
			effect.Flips = !effect.Flips
		}
		end = start
	}
	return effect
}

// lastQuotes finds the last run of quotes. It searches windows forwards,
// because only that direction uses vector instructions.
func lastQuotes(text string) (start, length int) {
	const window = 4096
	for end := len(text); end > 0; end -= window {
		if strings.IndexByte(text[max(0, end-window):end], '"') >= 0 {
			end = strings.LastIndexByte(text[:end], '"') + 1
			start = len(strings.TrimRight(text[:end], `"`))
			return start, end - start
		}
	}
	return 0, 0
}

// atCellStart reports whether a cell would start at text[at], outside quotes.
func (d *Dialect) atCellStart(text string, at int) bool {
	before := text[:at]
	if d.Padding != NoPadding {
		before = strings.TrimRight(before, " ")
	}
	if before == "" || before[len(before)-1] == '\n' || before[len(before)-1] == '\r' && d.CR < LoneCRIsText {
		return true
	}
	if len(d.Delimiter) == 1 {
		return before[len(before)-1] == d.Delimiter[0]
	}
	// Delimiters such as "::" can overlap, so match them from the left as split does.
	from := len(before)
	for from > 0 && strings.IndexByte(d.Delimiter, before[from-1]) >= 0 {
		from--
	}
	for rest := before[from:]; ; {
		_, after, found := strings.Cut(rest, d.Delimiter)
		if !found || after == "" {
			return found
		}
		rest = after
	}
}

// RecordEnd returns the index after the line end of the record at text[at:],
// which may begin inside a quoted cell. It reports false if a quote is still
// open at the end of the text.
func (d *Dialect) RecordEnd(text string, at int, inside bool) (next int, closed bool) {
	for at < len(text) {
		next = d.nextLine(text, at)
		inside = d.Effect(text[at:next]).After(inside)
		if !inside {
			return next, true
		}
		// Lines without a quote leave the cell open.
		quote := strings.IndexByte(text[next:], '"')
		if quote < 0 {
			break
		}
		at = next + strings.LastIndexAny(text[next:next+quote], d.lineEnds()) + 1
	}
	return len(text), !inside
}

// WholeLines returns the length of the longest prefix that ends with a line end.
// A last CR does not count, since an LF may follow.
func (d *Dialect) WholeLines(text string) int {
	return strings.LastIndexAny(strings.TrimSuffix(text, "\r"), d.lineEnds()) + 1
}

// WholeRecords returns the length of the longest prefix that ends between
// records. The text starts at a record and ends at the end of a line.
func (d *Dialect) WholeRecords(text string) int {
	if !d.Effect(text).After(false) {
		return len(text)
	}
	for at := 0; ; {
		next, closed := d.RecordEnd(text, at, false)
		if !closed {
			return at
		}
		at = next
	}
}
