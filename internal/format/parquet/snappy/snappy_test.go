package snappy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	reference "github.com/klauspost/compress/snappy"
	"github.com/stretchr/testify/require"
)

// blocks have every kind of element, in the mixes that columns give.
func blocks() (all [][]byte) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func(n uint64) []byte { return binary.LittleEndian.AppendUint64(nil, n) }
	for _, value := range []func(i uint64) []byte{
		func(i uint64) []byte { return number(i) },
		func(i uint64) []byte { return number(random.Uint64N(1 << (8 + i%30))) },
		func(uint64) []byte { return number(random.Uint64N(2e6)) },
		func(uint64) []byte { return number(random.Uint64()) },
		func(uint64) []byte { return fmt.Appendf(nil, "the %d of item %d", random.IntN(20), random.IntN(1000)) },
		func(i uint64) []byte {
			return bytes.Repeat(fmt.Appendf(nil, "%020d", random.Uint64())[i%20:], random.IntN(30))
		},
	} {
		for _, count := range []uint64{0, 1, 20, 400} {
			var plain []byte
			for i := range count {
				plain = append(plain, value(i)...)
			}
			all = append(all, reference.Encode(nil, plain))
		}
	}
	// Encoders seldom write an offset of 4 bytes.
	return append(all, slices.Concat([]byte{0xf6, 3, 1 << 2, 'a', 'b'}, bytes.Repeat([]byte{9<<2 | 3, 2, 0, 0, 0}, 50)))
}

// agree reports whether the library's help was not needed.
func agree(t *testing.T, block []byte) bool {
	length, err := reference.DecodedLen(block)
	if err != nil || length > 1<<20 {
		return false
	}
	_, header := binary.Uvarint(block)
	fenced := bytes.Repeat([]byte{0xa5}, length+256)
	dst := fenced[128:][:length]
	decoded := decode(dst, block[header:])
	require.Equal(t, 256, bytes.Count(slices.Concat(fenced[:128], fenced[128+length:]), []byte{0xa5}))
	if decoded {
		want, err := reference.Decode(nil, block)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, dst))
	}
	return decoded
}

func TestBlocksDecodeAsTheLibraryHasThemWholeOrDamaged(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, block := range blocks() {
		require.Equal(t, runtime.GOARCH == "amd64", agree(t, block))
		for range 300 {
			broken := bytes.Clone(block)
			broken[random.IntN(len(broken))] = byte(random.Uint32())
			agree(t, broken)
			require.False(t, agree(t, block[:random.IntN(len(block))]))
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, block := range blocks() {
		f.Add(block)
	}
	f.Fuzz(func(t *testing.T, block []byte) { agree(t, block) })
}
