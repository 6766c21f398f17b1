package parquet

import (
	"bytes"
	"reflect"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	files "github.com/thence/thence/internal/files/source"
	formats "github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/schema"
)

// A countingSource counts how often its footer's length is read.
type countingSource struct {
	*bytes.Reader
	footers int
}

func (*countingSource) Name() string                  { return "counted" }
func (*countingSource) Partition() string             { return "" }
func (*countingSource) Seekable() bool                { return true }
func (*countingSource) CheckRecord(bytes int64) error { return testLimit(bytes) }

func (s *countingSource) ReadAt(p []byte, offset int64) (int, error) {
	s.footers += lo.Ternary(offset == s.Size()-tailSize, 1, 0)
	return s.Reader.ReadAt(p, offset)
}

type quietFeed struct{ formats.Feed }

func (quietFeed) File(string, func(int64) (int64, error)) {}
func (quietFeed) Note(string)                             {}

type cutRow struct {
	N    int64
	Word string
	Half *int32
}

func cutRowOf(i int) cutRow {
	return cutRow{int64(i), []string{"a", "b", "c"}[i%3], lo.Ternary(i%7 == 0, nil, new(int32(i/2)))}
}

func cutFile(rows int, options ...parquet.WriterOption) *countingSource {
	var file bytes.Buffer
	lo.Must0(parquet.Write(&file, lo.Times(rows, cutRowOf), append(options, parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.RLEDictionary))...))
	return &countingSource{Reader: bytes.NewReader(file.Bytes())}
}

func cutInput() Input { return lo.Must(NewInput(schema.Of(reflect.TypeFor[cutRow](), schema.Parquet))) }

func notesOf(t *testing.T, in Input, source Source, workers int) (notes [][]byte) {
	require.NoError(t, in.Cut(source, nil, 1, workers, func(_, _ int64, note []byte) { notes = append(notes, note) }))
	return notes
}

// readCuts returns how many rows there were, having checked each.
func readCuts(t *testing.T, in Input, source Source, notes [][]byte) (count int) {
	for _, note := range notes {
		_, err := in.Read(t.Context(), source, nil, note, 1<<20, "", quietFeed{}, func(number int64, rows mem.Slice) bool {
			for i, row := range *mem.At[[]cutRow](mem.AddressOf(&rows)) {
				if want := cutRowOf(count); int(number)+i != count || row.N != want.N || row.Word != want.Word || lo.FromPtrOr(row.Half, -1) != lo.FromPtrOr(want.Half, -1) {
					t.Fatalf("row %d came as row %d: %v", count, int(number)+i, row)
				}
				count++
			}
			return true
		})
		require.NoError(t, err)
	}
	return count
}

func TestAFooterIsReadOnceAProcess(t *testing.T) {
	source, in := cutFile(1000, parquet.MaxRowsPerRowGroup(10)), cutInput()
	notes := notesOf(t, in, source, 4)
	require.Len(t, notes, 100)
	assert.Equal(t, 1000, readCuts(t, in, source, notes))
	assert.Equal(t, 1, source.footers)
	assert.Equal(t, 1000, readCuts(t, cutInput(), source, notes))
	assert.Equal(t, 2, source.footers)

	_, err := cutInput().Read(t.Context(), cutFile(999), nil, notes[0], 0, "", quietFeed{}, nil)
	assert.ErrorContains(t, err, "changed")
}

func TestOnlyTheFootersInUseAreKeptAndEachIsCountedOnce(t *testing.T) {
	cache, ctx := cutInput().footers, new(budget.Budget).Open(1<<30).Context(t.Context(), nil)
	use := func(file, endRow int64) (*files.Room, func()) {
		memory, key := files.NewMemory(ctx, new(sync.Pool)), digest{Length: file}
		_, done := lo.Must2(cache.use(cutNote{Footer: key, EndRow: endRow}, memory, func() (*footer, error) {
			return &footer{digest: key, cost: 1000, groups: []rowGroup{{rows: 2}}}, nil
		}))
		return memory.For(files.Columns), done
	}
	first, firstDone := use(1, 1)
	last, lastDone := use(1, 2)
	for file := range int64(100) {
		_, done := use(2+file, 1)
		done()
	}
	assert.Len(t, cache.entries, 2)
	assert.Equal(t, []int64{1000, 0}, []int64{first.Size(), last.Size()})
	firstDone()
	assert.Equal(t, []int64{0, 1000}, []int64{first.Size(), last.Size()})
	lastDone()
	assert.Len(t, cache.entries, 1)
}

func TestABigRowGroupIsSharedAmongWorkers(t *testing.T) {
	const rows = 3*leastPartRows + 1000
	source, in := cutFile(rows, parquet.PageBufferSize(50_000)), cutInput()
	assert.Len(t, notesOf(t, in, source, 1), 1)
	notes := notesOf(t, in, source, 8)
	assert.Len(t, notes, 3)
	assert.Equal(t, rows, readCuts(t, in, source, notes))
}
