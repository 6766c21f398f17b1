// Package charset turns stored text into UTF-8, and reports bytes that do not
// belong to their encoding.
package charset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Charset is an encoding. The zero value is UTF-8.
//
// Where ASCII bytes always stand for themselves, records are found in the
// stored bytes and decoded one by one. Other text is converted as a stream.
type Charset struct {
	name   string
	raw    bool
	runes  *[256]rune        // for one byte a character
	stream encoding.Encoding // for the rest
}

// Lookup returns the encoding with an IANA name or alias, or a label that web
// browsers know. The empty name is UTF-8, and "raw" leaves bytes as they are.
func Lookup(name string) (Charset, error) {
	if name == "" || strings.EqualFold(name, "raw") {
		return Charset{raw: name != ""}, nil
	}
	found, _ := ianaindex.IANA.Encoding(name)
	if found == nil {
		// Browsers read ASCII and Latin-1 as windows-1252, so their labels come second.
		found, _ = htmlindex.Get(name)
	}
	switch found {
	case nil, encoding.Replacement:
		return Charset{}, fmt.Errorf(`unknown encoding %q: give an IANA name, such as "latin1" or "windows-1252", or "raw"`, name)
	case unicode.UTF8:
		return Charset{}, nil
	}
	if table, ok := found.(*charmap.Charmap); ok && extendsASCII(table) {
		runes := new([256]rune)
		for b := range runes {
			runes[b] = table.DecodeByte(byte(b))
		}
		return Charset{name: name, runes: runes}, nil
	}
	return Charset{name: name, stream: found}, nil
}

func extendsASCII(table *charmap.Charmap) bool {
	for b := range byte(utf8.RuneSelf) {
		if table.DecodeByte(b) != rune(b) {
			return false
		}
	}
	return true
}

// Converted reports whether the text is converted as a stream,
// so that it can only be read from its start.
func (c Charset) Converted() bool { return c.stream != nil }

// Raw reports whether bytes are left as they are.
func (c Charset) Raw() bool { return c.raw }

// SingleByte reports whether records are found in stored bytes that are not UTF-8, one to a character.
func (c Charset) SingleByte() bool { return c.runes != nil }

// Open starts to read a text. A byte order mark overrides c, unless c is raw.
// Open returns the text without the mark, its encoding, and the offset of its first byte.
func (c Charset) Open(stored io.Reader) (text io.Reader, actual Charset, offset int64, err error) {
	if c.raw {
		return stored, c, 0, nil
	}
	source := bufio.NewReaderSize(stored, 16)
	head, err := source.Peek(2)
	if err == nil && (head[0] >= 0xef || head[0] == 0 || head[1] == 0) {
		head, err = source.Peek(4)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, c, 0, err
	}
	switch mark := string(head); {
	case mark == "":
		return strings.NewReader(""), c, 0, nil
	case mark == "\xff\xfe\x00\x00", mark == "\x00\x00\xfe\xff":
		return nil, c, 0, errors.New("the text is UTF-32, which cannot be read: save it as UTF-8")
	case strings.HasPrefix(mark, "\ufeff"):
		skipped, err := source.Discard(len("\ufeff"))
		return source, Charset{}, int64(skipped), err
	case strings.HasPrefix(mark, "\xff\xfe"):
		c = Charset{name: "UTF-16", stream: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}
	case strings.HasPrefix(mark, "\xfe\xff"):
		c = Charset{name: "UTF-16", stream: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}
	case !c.Converted() && alternatesWithNUL(mark):
		return nil, c, 0, errors.New(`the text starts as UTF-16 does, but has no byte order mark: name its encoding with the option io.Encoding or the flag -encoding, as "UTF-16LE", "UTF-16BE" or "raw"`)
	}
	if !c.Converted() {
		return source, c, 0, nil
	}
	return transform.NewReader(source, newStrict(c.stream)), c, 0, nil
}

// alternatesWithNUL spots Latin letters in UTF-16, which would pass for UTF-8 and be garbled.
func alternatesWithNUL(head string) bool {
	return len(head) == 4 && strings.Count(head, "\x00") == 2 && (head[0]|head[2] == 0 || head[1]|head[3] == 0)
}

// Ready reports whether text, as Open gave it, needs no call to Decode.
func (c Charset) Ready(text string) bool {
	if c.runes != nil {
		return isASCII(text)
	}
	return c.raw || utf8.ValidString(text)
}

func isASCII(text string) bool {
	var all byte
	for i := range len(text) {
		all |= text[i]
	}
	return all < utf8.RuneSelf
}

// Decode returns a record, cut from the text that Open gave, as UTF-8.
func (c Charset) Decode(record string) (string, error) {
	if c.Ready(record) {
		return record, nil
	}
	if c.runes == nil {
		return "", c.invalid(record)
	}
	var decoded strings.Builder
	decoded.Grow(len(record) + len(record)/4 + utf8.UTFMax)
	for i := range len(record) {
		r := c.runes[record[i]]
		if r == utf8.RuneError {
			return "", c.invalid(record)
		}
		decoded.WriteRune(r)
	}
	return decoded.String(), nil
}

func (c Charset) invalid(record string) error {
	name := c.name
	if name == "" {
		name = "UTF-8"
	}
	if strings.Contains(record, "\x00") {
		return fmt.Errorf(`the text is not valid %s, and has NUL bytes, so it may not be text: if it is compressed, name its codec with the option io.Compression; if it is text, name its encoding with the option io.Encoding or the flag -encoding`, name)
	}
	return fmt.Errorf(`the text is not valid %s: name its encoding with the option io.Encoding or the flag -encoding, such as "latin1", "windows-1252" or "raw"`, name)
}

// strict is a decoder that writes invalid UTF-8 for invalid input, where the
// library writes U+FFFD, so that the damage is caught in its own record.
type strict struct {
	transform.Transformer
	// replacement is how the encoding stores a real U+FFFD, if it can.
	replacement []byte
}

var replacement = []byte("\ufffd")

func newStrict(e encoding.Encoding) strict {
	// The second of two is free of any mark that the encoder puts first.
	one, _ := e.NewEncoder().Bytes(replacement)
	two, _ := e.NewEncoder().Bytes(bytes.Repeat(replacement, 2))
	return strict{Transformer: unicode.BOMOverride(e.NewDecoder()), replacement: two[len(one):]}
}

func (s strict) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = s.Transformer.Transform(dst, src, atEOF)
	text := dst[:written]
	n := bytes.Count(text, replacement)
	if n > 0 && (len(s.replacement) == 0 || n > bytes.Count(src[:read], s.replacement)) {
		copy(text, bytes.ReplaceAll(text, replacement, []byte("\xff\xff\xff")))
	}
	return written, read, err
}
