package part

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/thence/thence/internal/format/compress"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errFull = errors.New("the disk is full")

// A disk fails one operation, counting from 1.
type disk struct {
	files        [][]byte
	open, failAt int
}

func (d *disk) fault() error {
	d.failAt--
	return lo.Ternary(d.failAt == 0, errFull, nil)
}

func (d *disk) create() (io.WriteCloser, error) {
	if err := d.fault(); err != nil {
		return nil, err
	}
	d.files, d.open = append(d.files, nil), d.open+1
	return d, nil
}

func (d *disk) Write(p []byte) (int, error) {
	d.files[len(d.files)-1] = append(d.files[len(d.files)-1], p...)
	return len(p), d.fault()
}

func (d *disk) Close() error {
	d.open--
	return d.fault()
}

func (d *disk) writeAll(codec string, workers, blockSize int, texts ...[]byte) (err error) {
	p := NewWriter(func(io.Writer) (io.WriteCloser, error) { return nil, nil }, lo.Must(compress.Named(codec)), 1<<30, workers)
	defer func() { err = errors.Join(err, p.Close()) }()
	for _, text := range texts {
		if err := p.Start(d.create); err != nil {
			return err
		}
		for block := range slices.Chunk(text, blockSize) {
			if _, err := p.Write(block); err != nil {
				return err
			}
		}
	}
	return nil
}

func someTexts() [][]byte {
	var text []byte
	for i := 0; len(text) < 2*memberSize+100; i++ {
		text = fmt.Appendf(text, "%099d\n", i)
	}
	return [][]byte{text, {}, text[:memberSize], text[:7]}
}

func TestCompressedFilesDependOnTheirTextAlone(t *testing.T) {
	texts := someTexts()
	for codec, open := range map[string]func(io.Reader) io.Reader{
		"gzip": func(r io.Reader) io.Reader { return lo.Must(gzip.NewReader(r)) },
		"zstd": func(r io.Reader) io.Reader { return lo.Must(zstd.NewReader(r, zstd.WithDecoderConcurrency(1))) },
		"lz4":  func(r io.Reader) io.Reader { return lz4.NewReader(r) },
	} {
		var alone, together disk
		require.NoError(t, alone.writeAll(codec, 1, 3*memberSize, texts...))
		require.NoError(t, together.writeAll(codec, 8, 1000, texts...))
		require.Len(t, together.files, len(texts))
		for i, stored := range together.files {
			assert.NotEmpty(t, stored, codec)
			assert.True(t, bytes.Equal(alone.files[i], stored), codec)
			assert.True(t, bytes.Equal(texts[i], lo.Must(io.ReadAll(open(bytes.NewReader(stored))))), codec)
		}
	}
}

func TestEveryFaultSurfacesAndLeavesNoFileOpen(t *testing.T) {
	texts := someTexts()
	for failAt := 1; ; failAt++ {
		d := disk{failAt: failAt}
		err := d.writeAll("lz4", 3, 1<<16, texts...)
		require.Zero(t, d.open)
		if d.failAt > 0 {
			require.NoError(t, err)
			require.Greater(t, failAt, 3*len(texts))
			return
		}
		require.ErrorIs(t, err, errFull)
	}
}

type pieceFunc func() error

func (f pieceFunc) Make() error { return f() }

// Each piece waits for the next, so they can only end side by side, and last first.
func TestPiecesAreMadeTogetherAndWrittenInOrder(t *testing.T) {
	q, order := Queue{Workers: 3}, []int(nil)
	made := lo.Times(4, func(int) chan bool { return make(chan bool) })
	close(made[3])
	for i := range 3 {
		piece := pieceFunc(func() error { <-made[i+1]; close(made[i]); return nil })
		require.NoError(t, q.Add(piece, 4, func() error { order = append(order, i); return nil }))
	}
	q.shorten(0)
	assert.Equal(t, []int{0, 1, 2}, order)
}

func TestAQueueHoldsNoMorePiecesThanThereIsRoomFor(t *testing.T) {
	q := Queue{Workers: 32}
	var held atomic.Int32
	for range 100 {
		require.LessOrEqual(t, held.Add(1), int32(3))
		require.NoError(t, q.Add(pieceFunc(func() error { return nil }), 3, func() error { held.Add(-1); return nil }))
	}
	_ = q.Add(pieceFunc(func() error { panic("a bug") }), 3, func() error { return errFull })
	q.shorten(0)
	assert.ErrorContains(t, q.err, "a bug")
}
