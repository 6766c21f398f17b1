// Package printable makes users' text safe to show.
package printable

import (
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// Line puts Go's backslash escapes in place of control characters, invisible
// characters and bytes that are not UTF-8.
func Line(text string) string { return escape(text, "") }

// Lines is [Line] for text whose line feeds and tabs are its layout.
func Lines(text string) string { return escape(text, "\n\t") }

// Cut is [Line], shortened in the middle to at most width characters.
func Cut(text string, width int) string {
	runes := []rune(Line(text))
	if len(runes) <= width {
		return string(runes)
	}
	head := (width - 1) / 2
	return string(runes[:head]) + "…" + string(runes[len(runes)-(width-1-head):])
}

// Table lines up the tab-separated columns of rows, whose cells have been through [Line].
func Table(rows string) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	_, _ = table.Write([]byte(rows)) // A Builder does not fail.
	_ = table.Flush()
	return b.String()
}

func escape(text, keep string) string {
	var b strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		character := text[:size]
		if !utf8.ValidString(character) || !strconv.IsGraphic(r) && !strings.ContainsRune(keep, r) {
			character = strings.Trim(strconv.Quote(character), `"`)
		}
		b.WriteString(character)
		text = text[size:]
	}
	return b.String()
}
