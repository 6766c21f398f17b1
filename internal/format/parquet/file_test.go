package parquet

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/format/part"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

func testLimit(bytes int64) error {
	if bytes > 1<<20 {
		return errors.New("too long")
	}
	return nil
}

func scan[T any](stored io.ReaderAt, size int, yield func(T)) error {
	parsed, err := readFooter(stored, int64(size))
	if err != nil {
		return err
	}
	f := &file{footer: parsed, workspace: new(workspace), stored: storedFile{stored}, size: int64(size), limit: testLimit, readSize: 4096}
	r, err := newRowReader(f, schema.Of(reflect.TypeFor[T](), schema.Parquet))
	emit := func(_ int64, rows mem.Slice) bool {
		lo.ForEach(*mem.At[[]T](mem.AddressOf(&rows)), func(row T, _ int) { yield(row) })
		return true
	}
	for i := 0; err == nil && i < len(f.groups); i++ {
		group := &f.groups[i]
		_, err = r.read(group, group.first, group.first+group.rows, receiver{emit, func(int64, *badValue) bool { yield(*new(T)); return true }})
	}
	return err
}

func readAll[T any](data []byte) (rows []T, err error) {
	err = scan(bytes.NewReader(data), len(data), func(row T) { rows = append(rows, row) })
	return rows, err
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

func newFileWriter(out io.Writer, l *Layout, job part.Job, codec string) io.WriteCloser {
	return lo.Must(part.NewWriter(context.Background(), job, part.Files{
		Create: func(context.Context, string) (io.WriteCloser, error) { return unclosed{out}, nil }, PieceSize: l.GroupSize(job.Memory),
		Format: func(file io.Writer) (io.WriteCloser, error) {
			return NewWriter(file.(*part.File), l, lo.Must(CompressionNamed(codec))), nil
		},
	}))
}

func writeAll[T any](out io.Writer, budget int64, n int, row func(int) T) {
	l := lo.Must(NewLayout(schema.Of(reflect.TypeFor[T](), schema.Parquet)))
	w := newFileWriter(out, l, part.Job{Memory: budget, Workers: 1}, "snappy")
	var block []byte
	var value T
	for i := range n {
		value = row(i)
		block = lo.Must(l.AppendRow(block[:0], mem.AddressOf(&value)))
		lo.Must(w.Write(block))
	}
	lo.Must0(w.Close())
}

type order struct {
	ID    int64
	Word  *string
	Price *float64
	Day   *time.Time
	Items []struct {
		SKU string
		Qty int32
	}
	Nested [][]string
}

func someOrder(i int) (o order) {
	o.ID, o.Word, o.Price, o.Nested = int64(i), new(fmt.Sprint("w", i%1000)), new(float64(i)/4), [][]string{{"a"}, nil}[:i%3]
	o.Items = make([]struct {
		SKU string
		Qty int32
	}, i%3)
	return o
}

func orderFile(n int) []byte {
	var file bytes.Buffer
	writeAll(&file, 64<<20, n, someOrder)
	return file.Bytes()
}

func allocated(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// Our pages carry checksums, so damage to them is always found. A footer has none.
func TestDamageIsAnErrorAndNeverOtherRows(t *testing.T) {
	data := orderFile(20)
	want := lo.Must(readAll[order](data))
	require.Equal(t, lo.Times(20, someOrder), want)
	groups := lo.Must(readFooter(bytes.NewReader(data), int64(len(data)))).groups
	pagesEnd := len(magic) + int(groups[0].size)
	for at := range data {
		broken := bytes.Clone(data)
		broken[at] ^= 1 << (at % 8)
		if rows, err := readAll[order](broken); err == nil && at < pagesEnd {
			require.Equal(t, want, rows, "byte %d", at)
		}
		_, err := readAll[order](data[:at])
		require.Error(t, err)
	}
}

// The library has warnings that go straight to the descriptor, where only another process sees them.
func TestDamagePrintsNothing(t *testing.T) {
	printed, err := exec.CommandContext(t.Context(), lo.Must(os.Executable()), "-test.run=^TestDamageIsAnError", "-test.v").CombinedOutput()
	require.NoError(t, err)
	assert.Regexp(t, `^=== RUN +\w+\n--- PASS: .*\nPASS\n`, string(printed))
}

type failingFile struct {
	io.ReaderAt
	reads *int
}

var errStore = errors.New("the store is down")

func (f failingFile) ReadAt(p []byte, offset int64) (int, error) {
	*f.reads--
	if *f.reads < 0 {
		return 0, errStore
	}
	return f.ReaderAt.ReadAt(p, offset)
}

func TestEveryFailedReadSurfacesAndIsNotCalledDamage(t *testing.T) {
	data := orderFile(3000)
	for reads := 0; ; reads++ {
		rows := 0
		err := scan(failingFile{bytes.NewReader(data), new(reads)}, len(data), func(order) { rows++ })
		if err == nil {
			assert.Equal(t, 3000, rows)
			assert.Greater(t, reads, 10)
			return
		}
		require.ErrorIs(t, err, errStore)
		require.NotContains(t, err.Error(), "damaged")
	}
}

func TestAPageThatClaimsTooMuchIsRefusedBeforeItIsRead(t *testing.T) {
	for want, header := range map[string]format.PageHeader{
		"more than there is": {CompressedPageSize: 1 << 30},
		"claims more":        {DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: 1 << 30})},
		"past the limit":     {DataPageHeader: thrift.New(format.DataPageHeader{NumValues: 1 << 30})},
	} {
		data := lo.Must(thrift.Marshal(new(thrift.CompactProtocol), &header))
		var pages pageStream
		f := &file{workspace: new(workspace), stored: bytes.NewReader(data), size: int64(len(data)), limit: testLimit, readSize: 4096}
		require.NoError(t, pages.open(f, chunk{length: f.size, entries: 1 << 40}))
		_, err := pages.readHeader()
		assert.ErrorContains(t, err, want)
	}
}

func TestALargePageIsBelievedAsFarAsItsDataGoes(t *testing.T) {
	for _, codec := range []format.CompressionCodec{format.Zstd, format.Lz4Raw} {
		for size, claim := range map[int]int32{1000: math.MaxInt32, usualPage + 1: usualPage + 1} {
			body := lo.Must(parquet.LookupCompressionCodec(codec).Encode(nil, make([]byte, size)))
			header := format.PageHeader{UncompressedPageSize: claim, CompressedPageSize: int32(len(body))}
			data := append(lo.Must(thrift.Marshal(new(thrift.CompactProtocol), &header)), body...)
			var pages pageStream
			f := &file{workspace: new(workspace), stored: bytes.NewReader(data), size: int64(len(data)), readSize: 4096}
			require.NoError(t, pages.open(f, chunk{length: f.size, codec: codec}))
			lo.Must(pages.readHeader())
			assert.Len(t, lo.Must(pages.readBody(new([]byte))), size)
			assert.Less(t, f.kept, int64(2*usualPage))
		}
	}
}

func TestABombStopsAtItsPagesSize(t *testing.T) {
	for codec, decompress := range decompressors {
		encoder := parquet.LookupCompressionCodec(lo.Ternary(codec == format.Lz4, format.Lz4Raw, codec))
		bomb := lo.Must(encoder.Encode(nil, make([]byte, 16<<20)))
		assert.Less(t, allocated(func() {
			_, err := decompress(make([]byte, 1000), bomb)
			require.Error(t, err, codec.String())
		}), uint64(12<<20), codec.String())
	}
}

func TestRowsTakeNoAllocation(t *testing.T) {
	const n = 50_000
	rows := lo.Times(n, someOrder)
	var file bytes.Buffer
	assert.Less(t, testing.AllocsPerRun(1, func() { file.Reset(); writeAll(&file, 512<<20, n, func(i int) order { return rows[i] }) }), n/20.0)
	assert.Less(t, testing.AllocsPerRun(1, func() { lo.Must0(scan(bytes.NewReader(file.Bytes()), file.Len(), func(order) {})) }), n/20.0)
}

func TestTheWritersMemoryStaysWithinItsBudget(t *testing.T) {
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	type row struct {
		N    uint64
		Text string
	}
	const budget, total = 4 << 20, 16 << 20
	for _, width := range []int{100, 100_000} {
		random, text, n := rand.NewChaCha8([32]byte{}), make([]byte, width), total/width
		before, peak := live(), int64(0)
		writeAll(io.Discard, budget, n, func(i int) row {
			if i%(n/17) == 0 {
				peak = max(peak, live()-before)
			}
			lo.Must(random.Read(text))
			for j := range text {
				text[j] &= 0x7f
			}
			return row{random.Uint64(), string(text)}
		})
		assert.Less(t, peak, int64(budget), "rows of %d bytes", width)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(orderFile(20))
	f.Add(lo.Must(os.ReadFile("../../../testdata/parquet/types.parquet")))
	f.Fuzz(func(t *testing.T, data []byte) {
		err := scan(bytes.NewReader(data), len(data), func(row order) {
			require.Equal(t, strings.ToValidUTF8(lo.FromPtr(row.Word), ""), lo.FromPtr(row.Word))
		})
		if !bytes.HasSuffix(data, []byte(magic)) {
			require.Error(t, err)
		}
	})
}

type flatRow struct {
	ID, Customer int64
	Price        float64
	Word         string
}

func BenchmarkFlatRows(b *testing.B) {
	const n = 1_000_000
	words := lo.Times(1000, func(i int) string { return fmt.Sprint("word", i) })
	var file bytes.Buffer
	write := func() {
		file.Reset()
		writeAll(&file, 512<<20, n, func(i int) flatRow {
			return flatRow{int64(i), int64(i * 7919 % 100_000), float64(i) / 4, words[i%1000]}
		})
	}
	write()
	for name, run := range map[string]func(){
		"write": write,
		"read":  func() { lo.Must0(scan(bytes.NewReader(file.Bytes()), file.Len(), func(flatRow) {})) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/row")
		})
	}
}

func TestADamagedArrowSchemaIsSafeToRead(t *testing.T) {
	data := lo.Must(os.ReadFile("../../../testdata/parquet/arrow_durations.parquet"))
	f, _ := readMetadata(bytes.NewReader(data), int64(len(data)), lo.Must(footerLength(bytes.NewReader(data), int64(len(data)))))
	message, lost := lo.Must(base64.StdEncoding.DecodeString(f.notes[arrowKey])), 0
	for at := range message {
		broken := bytes.Clone(message)
		broken[at] ^= 0xff
		root := lo.Must(parseSchema(f.Schema))
		f.notes[arrowKey] = base64.StdEncoding.EncodeToString(broken)
		require.NotPanics(t, func() { f.noteUnits(root) })
		if plain := root.children[2]; plain.unitLost {
			lost++
		}
	}
	assert.Greater(t, lost, 100)
}
