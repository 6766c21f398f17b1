package part

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/format/compress"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/mem/offheap"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errFull = errors.New("the disk is full")

// A disk fails one operation, counting from 1.
type disk struct {
	mu             sync.Mutex
	files          map[string][]byte
	open, mostOpen int
	failAt         atomic.Int64
}

func (d *disk) fault() error { return lo.Ternary(d.failAt.Add(-1) == 0, errFull, nil) }

func (d *disk) create(_ context.Context, folder string) (io.WriteCloser, error) {
	if err := d.fault(); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open++
	d.mostOpen = max(d.mostOpen, d.open)
	return &diskFile{disk: d, folder: folder}, nil
}

type diskFile struct {
	*disk
	folder string
	data   []byte
}

func (f *diskFile) Write(p []byte) (int, error) {
	f.data = append(f.data, p...)
	return len(p), f.fault()
}

func (f *diskFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open--
	f.files = lo.Assign(f.files, map[string][]byte{f.folder: f.data})
	return f.fault()
}

func bare(io.Writer) (io.WriteCloser, error) { return nil, nil }

// brackets is a format that shows where blocks end.
type brackets struct{ io.Writer }

func (b brackets) Write(block []byte) (int, error) { return fmt.Fprintf(b.Writer, "[%s]", block) }
func (b brackets) Close() error                    { return lo.T2(io.WriteString(b.Writer, "end")).B }

func bracketed(file io.Writer) (io.WriteCloser, error) { return brackets{file}, nil }

type segment struct{ folder, text string }

// inLedger gives a context a budget, of which others have taken so much. All else must have been given back by the end.
func inLedger(t *testing.T, memory, taken int64) context.Context {
	account, unreleased, mapped := new(budget.Budget).Open(memory), budget.Unreleased(), offheap.InUse()
	others := account.Hold(0)
	others.Force(taken)
	t.Cleanup(func() {
		others.Release()
		account.Close()
		assert.Equal(t, []int64{unreleased, mapped, 0}, []int64{budget.Unreleased(), offheap.InUse(), openFiles.Load()})
	})
	return account.Context(t.Context(), nil)
}

func writeSegments(ctx context.Context, job Job, files Files, segments []segment) (err error) {
	w := lo.Must(NewWriter(ctx, job, files))
	defer func() { err = errors.Join(err, w.Close()) }()
	for some := range slices.Chunk(segments, 50) {
		var block []byte
		for _, s := range some {
			block = CloseSegment(block, nil, []byte(s.text), []byte(s.folder))
		}
		if _, err := w.Write(block); err != nil {
			return err
		}
	}
	return nil
}

// someSegments has a few large folders among many small ones, and blocks from empty to huge.
func someSegments(n, folders int) (segments []segment, files map[string]string) {
	r, files := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	segments = lo.Times(n, func(i int) segment {
		repeats := lo.Ternary(r.IntN(200) == 0, r.IntN(30_000), r.IntN(20))
		return segment{fmt.Sprint(r.IntN(lo.Ternary(i%2 == 0, 4, folders))), strings.Repeat(fmt.Sprint(i, " "), repeats)}
	})
	for folder, own := range lo.GroupBy(segments, func(s segment) string { return s.folder }) {
		files[folder] = strings.Join(lo.Map(own, func(s segment, _ int) string { return "[" + s.text + "]" }), "") + "end"
	}
	return segments, files
}

func (d *disk) holds(files map[string]string) bool {
	return len(d.files) == len(files) && lo.EveryBy(lo.Keys(files), func(folder string) bool { return string(d.files[folder]) == files[folder] })
}

func TestEachFileGetsItsBlocksWhateverTheBudgetGrants(t *testing.T) {
	segments, want := someSegments(10_000, 300)
	for _, c := range []struct {
		memory, taken   int64
		foreign, spools bool
	}{{1 << 30, 0, false, false}, {1 << 30, 0, true, false}, {16 << 20, 16 << 20, false, true}, {1 << 19, 0, false, true}, {1 << 10, 0, true, true}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			var d disk
			var spooled atomic.Bool
			ctx := vfs.WithHook(inLedger(t, c.memory, c.taken), func(*vfs.Op) error { spooled.Store(true); return nil })
			formats, mostFormats := 0, 0
			format := func(file io.Writer) (io.WriteCloser, error) {
				formats++
				mostFormats = max(mostFormats, formats)
				return counted{brackets{file}, &formats}, nil
			}
			require.NoError(t, writeSegments(ctx, Job{c.memory, 3, t.TempDir()}, Files{Layout: MixedFolders, Create: d.create, Format: format, Foreign: c.foreign}, segments))
			assert.True(t, d.holds(want))
			assert.Equal(t, c.spools, spooled.Load())
			assert.Equal(t, c.foreign || c.spools, mostFormats == 1, mostFormats)
			assert.LessOrEqual(t, d.mostOpen, mostFormats+closingAtOnce)
		})
	}
}

func TestFoldersWaitForDescriptors(t *testing.T) {
	const free = 3
	others := mostOpenFiles() - free
	openFiles.Add(others)
	defer openFiles.Add(-others)
	var d disk
	text := strings.Repeat("x", worthOpening)
	segments := lo.Times(20, func(i int) segment { return segment{fmt.Sprint(i % 10), text} })
	require.NoError(t, writeSegments(t.Context(), Job{1 << 30, 2, ""}, Files{Layout: MixedFolders, Create: d.create, Format: bare}, segments))
	assert.Equal(t, free, d.mostOpen)
	assert.True(t, d.holds(lo.SliceToMap(segments, func(s segment) (string, string) { return s.folder, text + text })))
}

type counted struct {
	brackets
	open *int
}

func (c counted) Close() error {
	*c.open--
	return c.brackets.Close()
}

func TestManyOutputsStayWithinTheBudget(t *testing.T) {
	const memory, outputs = 32 << 20, 40
	ctx, job, text := inLedger(t, memory, memory/4), Job{memory, 16, t.TempDir()}, someText()[:memberSize+100]
	disks, probe, before := make([]disk, outputs), budget.HoldIn(ctx), offheap.InUse()
	writers := lo.Times(outputs, func(i int) io.WriteCloser {
		return lo.Must(NewWriter(ctx, job, Files{Create: disks[i].create, Format: bare, Codec: lo.Must(compress.Named("zstd"))}))
	})
	for block := range slices.Chunk(text, 50_000) {
		for _, w := range writers {
			lo.Must(w.Write(block))
			require.True(t, probe.Try(0), "the budget is overdrawn")
			require.Less(t, offheap.InUse()-before, int64(memory/2))
		}
	}
	for i, w := range writers {
		require.NoError(t, w.Close())
		require.True(t, bytes.Equal(disks[0].files[""], disks[i].files[""]))
	}
	assert.True(t, bytes.Equal(text, lo.Must(io.ReadAll(decompressors["zstd"](bytes.NewReader(disks[0].files[""]))))))
}

func someText() (text []byte) {
	for i := 0; len(text) < 2*memberSize+100; i++ {
		text = fmt.Appendf(text, "%099d\n", i)
	}
	return text
}

var decompressors = map[string]func(io.Reader) io.Reader{
	"gzip": func(r io.Reader) io.Reader { return lo.Must(gzip.NewReader(r)) },
	"zstd": func(r io.Reader) io.Reader { return lo.Must(zstd.NewReader(r, zstd.WithDecoderConcurrency(1))) },
	"lz4":  func(r io.Reader) io.Reader { return lz4.NewReader(r) },
}

func TestCompressedFilesDependOnTheirTextAlone(t *testing.T) {
	long := string(someText())
	texts := map[string]string{"a": long, "b": "", "c": long[:memberSize], "d": long[:7]}
	var whole, chopped []segment
	for folder, text := range texts {
		whole = append(whole, segment{folder, text})
		for _, chunk := range lo.ChunkString(text, 1000) {
			chopped = append(chopped, segment{folder, chunk})
		}
	}
	for name, open := range decompressors {
		var alone, together disk
		codec := lo.Must(compress.Named(name))
		require.NoError(t, writeSegments(t.Context(), Job{1 << 30, 1, ""}, Files{Layout: FoldersInTurn, Create: alone.create, Format: bare, Codec: codec}, whole))
		require.NoError(t, writeSegments(t.Context(), Job{1 << 30, 8, ""}, Files{Layout: MixedFolders, Create: together.create, Format: bare, Codec: codec}, chopped))
		for folder, text := range texts {
			stored := together.files[folder]
			assert.NotEmpty(t, stored, name)
			assert.True(t, bytes.Equal(alone.files[folder], stored), name)
			assert.True(t, text == string(lo.Must(io.ReadAll(open(bytes.NewReader(stored))))), name)
		}
	}
}

func TestEveryFaultSurfacesAndLeavesNoFileOpen(t *testing.T) {
	segments, _ := someSegments(60, 6)
	segments = slices.Insert(segments, 30, segment{"1", string(someText())})
	for _, layout := range []Layout{MixedFolders, FoldersInTurn} {
		for failAt := int64(1); ; failAt++ {
			var d disk
			d.failAt.Store(failAt)
			ctx := vfs.WithHook(inLedger(t, 1<<15, 0), func(op *vfs.Op) error { return lo.TernaryF(op.Kind == "close", func() error { return nil }, d.fault) })
			err := writeSegments(ctx, Job{1 << 15, 3, t.TempDir()}, Files{Layout: layout, Create: d.create, Format: bracketed, Codec: lo.Must(compress.Named("lz4"))}, segments)
			require.Zero(t, d.open)
			if d.failAt.Load() > 0 {
				require.NoError(t, err)
				require.Greater(t, failAt, int64(3*6))
				break
			}
			require.ErrorIs(t, err, errFull)
		}
		slices.SortStableFunc(segments, func(a, b segment) int { return strings.Compare(a.folder, b.folder) })
	}
}

func TestDamageAnywhereInTheSpoolIsAnError(t *testing.T) {
	segments := lo.Times(40, func(i int) segment { return segment{fmt.Sprint(i % 20), fmt.Sprint(i)} })
	job := Job{1 << 10, 1, t.TempDir()}
	for at := int64(0); ; at++ {
		for _, damage := range []func(*vfs.Op){
			func(op *vfs.Op) { op.Data[at-op.Offset] ^= 1 << (at % 8) },
			func(op *vfs.Op) { op.Data = op.Data[:at-op.Offset] },
		} {
			var d disk
			var hit atomic.Bool
			ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
				if op.Kind == "read" && op.Offset <= at && at < op.Offset+int64(len(op.Data)) {
					damage(op)
					hit.Store(true)
				}
				return nil
			})
			err := writeSegments(ctx, job, Files{Layout: MixedFolders, Create: d.create, Format: bare}, segments)
			if !hit.Load() {
				require.NoError(t, err)
				require.Greater(t, at, int64(20*linkSize))
				return
			}
			require.ErrorContains(t, err, job.TempDir)
		}
	}
}

// steps is a recipe whose pieces each name a function.
type steps struct{ all []func() }

func (s *steps) NewMaker() Maker { return stepMaker{s} }
func (*steps) Memory(int) int64  { return 1 << 20 }

type stepMaker struct{ *steps }

func (m stepMaker) Make(piece []byte) ([]byte, error) { m.all[piece[0]](); return piece, nil }
func (stepMaker) Memory() int64                       { return 1 << 20 }

func sendAll(job Job, all ...func()) ([]byte, error) {
	var d disk
	var f *File
	w := lo.Must(NewWriter(context.Background(), job, Files{Create: d.create, PieceSize: 1, Format: func(file io.Writer) (io.WriteCloser, error) {
		f = file.(*File)
		return nil, nil
	}}))
	recipe := &steps{all}
	for i := range all {
		f.Piece = append(f.Piece, byte(i))
		_ = f.Send(recipe, nil, func(_ Maker, made []byte) error { return lo.T2(f.Write(made)).B })
	}
	err := w.Close()
	return d.files[""], err
}

// Each piece waits for the next, so they can only end side by side, and last first.
func TestPiecesAreMadeTogetherAndWrittenInOrder(t *testing.T) {
	made := lo.Times(4, func(int) chan bool { return make(chan bool) })
	close(made[3])
	written, err := sendAll(Job{Memory: 1 << 30, Workers: 3}, lo.Times(3, func(i int) func() { return func() { <-made[i+1]; close(made[i]) } })...)
	require.NoError(t, err)
	assert.Equal(t, []byte{0, 1, 2}, written)

	_, err = sendAll(Job{Memory: 1 << 30, Workers: 3}, func() { panic("a bug") })
	assert.ErrorContains(t, err, "a bug")
}
