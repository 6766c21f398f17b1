package lines

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCountBreaks(t *testing.T) {
	lineBreak := regexp.MustCompile(`\r\n|\r|\n`)
	sample := strings.Repeat("\r\n\r\r\n\n\x0c\n\r\x0b\r\n\r\né\r\n\n\rabc\r\n\r\n\r\n\r\n\r\n\x00\r\x8a\x8d\n", 3)
	for start := range len(sample) {
		for end := start; end <= len(sample); end++ {
			text := sample[start:end]
			require.Len(t, lineBreak.FindAllString(text, -1), CountBreaks(text), "%q", text)
		}
	}
}

func BenchmarkCountBreaks(b *testing.B) {
	text := strings.Repeat("196\t242\t3\t881250949\r\n", 5000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		CountBreaks(text)
	}
}
