package mem

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCopiesOutliveTheirSourceAndTheirNeighboursGrowth(t *testing.T) {
	var s Slab
	for _, n := range []int{0, 1, slabSize / 8, slabSize/8 + 1, slabSize + 1} {
		for range 10 {
			source := bytes.Repeat([]byte("a"), n)
			first, second := s.Bytes(source), s.String(source)
			clear(source)
			require.NotNil(t, first)
			require.Equal(t, strings.Repeat("a", n)+"b", string(append(first, 'b')))
			require.Equal(t, strings.Repeat("a", n), second)
		}
	}
}
