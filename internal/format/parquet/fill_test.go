package parquet

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
	"github.com/thence/thence/writable"
)

// outcomes returns each row or bad value of a file, by its number, and how many batches were filled by column.
func outcomes(t *testing.T, data []byte, row reflect.Type, limit rowLimit, byRows bool) (all []any, filled int, err error) {
	parsed, err := readFooter(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	f := &file{footer: parsed, workspace: &workspace{batch: reflect.MakeSlice(reflect.SliceOf(row), 21, 21)}, stored: bytes.NewReader(data), size: int64(len(data)), limit: limit, readSize: 4096}
	r, err := newRowReader(f, schema.Of(row, schema.Parquet))
	if byRows {
		r.flat, r.unflat = nil, r.members
	}
	for _, c := range r.flat {
		fill := c.field.fill
		c.field.fill = func(to slots) bool {
			ok := fill(to)
			filled += lo.Ternary(ok, 1, 0)
			return ok
		}
	}
	to := receiver{
		emit: func(number int64, rows mem.Slice) bool {
			require.Len(t, all, int(number))
			for i := range rows.Len {
				all = append(all, rows.Data.Index(i, row.Size()).Value(row).Interface())
			}
			return true
		},
		reject: func(number int64, bad *badValue) bool {
			all = append(all, fmt.Sprint(number, bad.text, bad.cause))
			return true
		},
	}
	for i := 0; err == nil && i < len(f.groups); i++ {
		_, err = r.read(&f.groups[i], f.groups[i].first, f.groups[i].first+f.groups[i].rows, to)
	}
	return all, filled, err
}

// someValue is usually small, and now and then one that few fields hold.
func someValue(random *rand.Rand, t parquet.Type, odd bool) parquet.Value {
	n, text := random.Int64N(100), strings.Repeat("é", random.IntN(2))+strings.Repeat("ab", random.IntN(4))
	if odd {
		n = []int64{-1, 128, 1 << 16, math.MaxInt32, math.MinInt32, -200_000, 1e15, 1<<53 + 1, math.MaxInt64, math.MinInt64}[random.IntN(10)]
		text = []string{"\xc3", strings.Repeat("x", 0xa9), strings.Repeat("y", 9000), "\xa9"}[random.IntN(4)]
	}
	switch t.Kind() {
	case parquet.Boolean:
		return parquet.BooleanValue(n%3 == 0)
	case parquet.Int32:
		return parquet.Int32Value(int32(n))
	case parquet.Int64:
		return parquet.Int64Value(n)
	case parquet.Int96:
		return parquet.Int96Value(deprecated.Int96{uint32(n), uint32(n % 9), uint32(julianEpoch + 9*n)})
	case parquet.Float:
		return parquet.FloatValue(float32(n) / 4)
	case parquet.Double:
		return parquet.DoubleValue(float64(n) / lo.Ternary(odd, 3.0, 1))
	case parquet.ByteArray:
		return parquet.ByteArrayValue([]byte(text))
	}
	data := make([]byte, t.Length())
	for i := range data {
		data[len(data)-1-i] = byte(n >> (8 * i))
	}
	data[0] ^= byte(lo.Ternary(odd, random.IntN(2), 0))
	return parquet.FixedLenByteArrayValue(data)
}

// someFile has the column Outer.Value, and the list Words.
func someFile(random *rand.Rand, leaf parquet.Node, used encoding.Encoding) []byte {
	group := parquet.Group{"Outer": parquet.Optional(parquet.Group{"Value": parquet.Optional(parquet.Encoded(leaf, used))}), "Words": parquet.Repeated(parquet.String())}
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema("", group), parquet.MaxRowsPerRowGroup(130), parquet.PageBufferSize(200), parquet.DataPageVersion(1+random.IntN(2)),
		parquet.KeyValueMetadata(lo.Ternary(random.IntN(2) == 0, "org.apache.spark.version", "other"), "2.4"))
	for i := range 260 {
		value := someValue(random, leaf.Type(), i > 130 && random.IntN(20) == 0).Level(0, 2, 0)
		if i > 60 && i < 130 && random.IntN(3) == 0 {
			value = parquet.NullValue().Level(0, lo.Ternary(i > 120, 0, 1), 0)
		}
		lo.Must(w.WriteRows([]parquet.Row{{value, parquet.ValueOf(fmt.Sprint(i)).Level(0, 1, 1)}}))
	}
	lo.Must0(w.Close())
	return file.Bytes()
}

func holders[T any](tag reflect.StructTag) []reflect.StructField {
	return lo.Map([]reflect.Type{reflect.TypeFor[T](), reflect.TypeFor[*T](), reflect.TypeFor[chain.Maybe[T]]()}, func(t reflect.Type, _ int) reflect.StructField {
		return reflect.StructField{Name: "Value", Type: t, Tag: tag}
	})
}

func TestColumnsFillWhatRowsLoad(t *testing.T) {
	const cents, millis = `parquet:",decimal(18,2)"`, `parquet:",millis"`
	fields := lo.Flatten([][]reflect.StructField{
		holders[bool](""), holders[int8](""), holders[uint16](""), holders[int32](""), holders[uint32](""), holders[int64](""), holders[uint64](""),
		holders[int64](cents), holders[int16](`parquet:",decimal(4,3)"`), holders[float32](""), holders[float64](""), holders[string](""), holders[[16]byte](""),
		holders[time.Time](millis), holders[time.Duration](millis), holders[writable.Decimal](""), holders[writable.Decimal](`parquet:",decimal(18,1)"`),
	})
	random := rand.New(rand.NewPCG(1, 2))
	for _, leaf := range []parquet.Node{
		parquet.Leaf(parquet.BooleanType), parquet.Int(32), parquet.Uint(32), parquet.Int(64), parquet.Uint(64),
		parquet.Leaf(parquet.FloatType), parquet.Leaf(parquet.DoubleType), parquet.String(), parquet.UUID(),
		parquet.Decimal(2, 9, parquet.Int32Type), parquet.Decimal(2, 18, parquet.Int64Type), parquet.Decimal(2, 11, parquet.FixedLenByteArrayType(5)),
		parquet.Decimal(2, 20, parquet.FixedLenByteArrayType(9)), parquet.Decimal(2, 38, parquet.FixedLenByteArrayType(16)),
		parquet.Date(), parquet.Timestamp(parquet.Microsecond), parquet.Timestamp(parquet.Nanosecond), parquet.Leaf(parquet.Int96Type), parquet.Time(parquet.Microsecond),
	} {
		for _, used := range []encoding.Encoding{&parquet.Plain, &parquet.RLEDictionary} {
			data, read := someFile(random, leaf, used), 0
			for _, field := range fields {
				outer := reflect.StructOf([]reflect.StructField{{Name: "Before", Type: reflect.TypeFor[*int8](), Tag: `parquet:"-"`}, field})
				members := []reflect.StructField{{Name: "Words", Type: reflect.TypeFor[[]string]()}, {Name: "Outer", Type: outer}}
				row := reflect.StructOf(members[random.IntN(2):])
				want, _, err := outcomes(t, data, row, testLimit, true)
				if err != nil {
					require.ErrorContains(t, err, "cannot be read into")
					continue
				}
				got, filled, err := outcomes(t, data, row, testLimit, false)
				require.NoError(t, err)
				require.True(t, reflect.DeepEqual(want, got), "%v, %v, into %v", leaf.Type(), used, row)
				read += filled
			}
			require.Positive(t, read, "%v, %v", leaf.Type(), used)
		}
	}
}

func TestTheLimitOfARowCountsItsFlatFieldsWithItsLists(t *testing.T) {
	data := someFile(rand.New(rand.NewPCG(1, 2)), parquet.String(), &parquet.Plain)
	type row struct {
		Outer struct{ Value *string }
		Words []string
	}
	// The longest row has two strings, of 9000 bytes and of 3, and their headers.
	longest := 9003 + 2*int64(reflect.TypeFor[string]().Size())
	for _, most := range []int64{longest - 1, longest} {
		limit := func(bytes int64) error { return lo.Ternary(bytes > most, errStore, nil) }
		_, _, err := outcomes(t, data, reflect.TypeFor[row](), limit, false)
		require.Equal(t, most < longest, err != nil)
	}
}

func TestEveryEncodingGivesWhatWasWritten(t *testing.T) {
	type stored struct {
		Small  int32 `parquet:",delta"`
		Large  *int64
		Split  float64  `parquet:",split"`
		Prefix string   `parquet:",delta"`
		Fixed  [16]byte `parquet:",delta"`
		Grown  string   `parquet:",dict"`
		Chosen bool     `parquet:",dict"`
		Length string
		Flag   bool
	}
	type row struct {
		Small  int32
		Large  *int64
		Split  float64
		Prefix string
		Fixed  [16]byte
		Grown  string
		Chosen bool
		Length string
		Flag   bool
	}
	want := lo.Times(3000, func(i int) row {
		text := fmt.Sprint("é", i*i)
		return row{int32(i * i * 239), lo.Ternary(i%5 == 0, nil, new(int64(-i))), float64(i) / 7, text, [16]byte{1, byte(i)}, text, i%3 == 0, text, i%100 < 70}
	})
	for version := range 2 {
		var file bytes.Buffer
		// Grown outgrows its dictionary, and goes on in plain pages.
		options := []parquet.WriterOption{parquet.DataPageVersion(1 + version), parquet.PageBufferSize(3000), parquet.DictionaryMaxBytes(9000)}
		options = append(options, parquet.DefaultEncodingFor(parquet.Int64, &parquet.DeltaBinaryPacked))
		require.NoError(t, parquet.Write(&file, lo.Map(want, func(r row, _ int) stored { return stored(r) }), options...))
		require.True(t, reflect.DeepEqual(want, lo.Must(readAll[row](file.Bytes()))))
	}
}

func TestALongStringMayEndABatch(t *testing.T) {
	type row struct{ Text string }
	long := row{strings.Repeat("x", 20_000)}
	for _, want := range [][]row{{long}, {{"short"}, long}, {long, long, {"short"}}} {
		var file bytes.Buffer
		require.NoError(t, parquet.Write(&file, want))
		got, err := readAll[row](file.Bytes())
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestRunsDecodeWhatTheLibraryEncodes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for width := range 33 {
		var want []int32
		for len(want) < 3000 {
			n := int32(random.Uint64() & (1<<width - 1))
			want = append(want, lo.Times(lo.Ternary(random.IntN(100) == 0, 50, 1), func(int) int32 { return n })...)
		}
		data := lo.Must((&rle.Encoding{BitWidth: width}).EncodeInt32(nil, want))
		r, got := runs{data: data[:len(data):len(data)], width: width}, make([]int32, len(want))
		for rest := got; len(rest) > 0; {
			n := min(len(rest), random.IntN(100))
			require.NoError(t, r.read(rest[:n]))
			rest = rest[n:]
		}
		require.Equal(t, want, got)
		require.Equal(t, width > 0, r.read(got[:8]) != nil)
	}
}
