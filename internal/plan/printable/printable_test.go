package printable

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEscapes(t *testing.T) {
	assert.Equal(t, `é "a\b" 語 � \x1b\u009b\x7f\u202e\xff\r\n\t`, Line("é \"a\\b\" 語 \ufffd \x1b\u009b\x7f\u202e\xff\r\n\t"))
	assert.Equal(t, "a\\r\n\tb", Lines("a\r\n\tb"))
}

func TestCut(t *testing.T) {
	assert.Equal(t, "ébcdef", Cut("ébcdef", 6))
	assert.Equal(t, "éb…ef", Cut("ébcdef", 5))
	assert.Equal(t, "é…ef", Cut("ébcdef", 4))
}
