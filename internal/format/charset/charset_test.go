package charset

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func decode(name string, stored io.Reader) (string, error) {
	named, err := Lookup(name)
	if err != nil {
		return "", err
	}
	reader, actual, _, err := named.Open(stored)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		return "", err
	}
	return actual.Decode(string(text))
}

func TestDecode(t *testing.T) {
	for _, c := range []struct{ name, stored, want string }{
		{"", "é", "é"},
		{"", "", ""},
		{"", "a", "a"},
		{"", "a\x00bc", "a\x00bc"},
		{"UTF-16LE", "a\x00b\x00", "ab"},
		{"raw", "a\x00b\x00", "a\x00b\x00"},
		{"utf8", "\xef\xbb\xbfé", "é"},
		{"", "\xff\xfea\x00\xe9\x00", "aé"},
		{"", "\xfe\xff\x00a\xd8\x3d\xde\x00", "a😀"},
		{"", "\xff\xfe\xfd\xff", "\ufffd"},
		{"UTF-16LE", "a\x00", "a"},
		{"UTF-16", "\x00a\xff\xfd", "a\ufffd"},
		{"latin1", "\xe9\x80", "é\u0080"},
		{"ISO-8859-1", "\xef\xbb\xbfé", "é"},
		{"latin1", "\xff\xfe\xe9\x00", "é"},
		{"cp1252", "\x80", "€"},
		{"KOI8-R", "\xc4\xc1", "да"},
		{"Shift_JIS", "\x95\x5c", "表"},
		{"IBM037", "\xc1\x81", "Aa"},
		{"US-ASCII", "abc", "abc"},
		{"raw", "\xef\xbb\xbf\xff", "\xef\xbb\xbf\xff"},
	} {
		got, err := decode(c.name, iotest.OneByteReader(strings.NewReader(c.stored)))
		require.NoError(t, err, "%+q", c)
		assert.Equal(t, c.want, got, "%+q", c)
	}
}

func TestNothingIsGarbled(t *testing.T) {
	for _, c := range []struct{ name, stored, message string }{
		{"", "caf\xe9", "not valid UTF-8"},
		{"", "\xff\xfea\x00b", "not valid UTF-16"},
		{"", "\xff\xfe\x3d\xd8a\x00", "not valid UTF-16"},
		{"", "\xff\xfe\x00\x00a\x00\x00\x00", "UTF-32"},
		{"", "a\x00b\x00", "no byte order mark"},
		{"latin1", "\x00a\x00\xe9", "no byte order mark"},
		{"", "\x1f\x8b\x08\x00", "io.Compression"},
		{"windows-1252", "\x81", "not valid windows-1252"},
		{"US-ASCII", "\xe9", "not valid US-ASCII"},
		{"Shift_JIS", "a\x95", "not valid Shift_JIS"},
		{"klingon", "", `unknown encoding "klingon"`},
		{"ISO-2022-KR", "", "unknown encoding"},
	} {
		_, err := decode(c.name, strings.NewReader(c.stored))
		assert.ErrorContains(t, err, c.message, "%+q", c)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("\xff\xfea\x00\x3d\xd8")
	f.Add("\xef\xbb\xbf\x95\x5c")
	f.Fuzz(func(t *testing.T, stored string) {
		for _, name := range []string{"", "latin1", "windows-1252", "Shift_JIS", "UTF-16BE"} {
			if text, err := decode(name, strings.NewReader(stored)); err == nil {
				require.True(t, utf8.ValidString(text))
				if strings.Contains(text, "\ufffd") {
					require.True(t, strings.Contains(stored, "\xfd") || strings.Contains(stored, "\ufffd"), "U+FFFD came from nowhere")
				}
			}
		}
	})
}
