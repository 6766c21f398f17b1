package parquet_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io/parquet"
)

// peer names a file that peers.py or spark.py made.
func peer(name string) string { return "../../testdata/parquet/" + name + ".parquet" }

// withFooter returns a copy of a file whose footer has been edited.
func withFooter(t *testing.T, path string, edit func(*format.FileMetaData)) string {
	t.Helper()
	data := lo.Must(os.ReadFile(path))
	start := len(data) - 8 - int(binary.LittleEndian.Uint32(data[len(data)-8:]))
	var metadata format.FileMetaData
	require.NoError(t, thrift.Unmarshal(new(thrift.CompactProtocol), data[start:len(data)-8], &metadata))
	edit(&metadata)
	footer := lo.Must(thrift.Marshal(new(thrift.CompactProtocol), &metadata))
	return save(t, "edited.parquet", slices.Concat(data[:start], footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1")))
}

// earlyDays are the dates in the files spark_legacy_*.
var earlyDays = []string{"2024-02-29", "1900-01-01", "1582-10-15", "1582-10-04", "1500-03-01", "1500-02-28", "0001-01-01", "-0044-03-15"}

type (
	dayRow  struct{ Day time.Time }
	timeRow struct{ At time.Time }
)

func (r dayRow) String() string  { return r.Day.Format(time.DateOnly) }
func (r timeRow) String() string { return r.At.Format(time.DateOnly) }

// readDays returns the dates of the rows that are not bad records.
func readDays[T fmt.Stringer](t *testing.T, path string) []string {
	t.Helper()
	good, _ := parquet.Input[T](path).Trap(100)
	rows, err := good.Collect(t.Context())
	require.NoError(t, err)
	if len(rows) < len(earlyDays) {
		require.ErrorContains(t, readError[T](t, path), "calendar")
	}
	return lo.Map(rows, func(row chain.Pair[int64, T], _ int) string { return row.Value.String() })
}

func TestSparksLegacyCalendarIsRebased(t *testing.T) {
	type row struct {
		Day, At, Local time.Time
		Nested         []dayRow
	}
	for _, name := range []string{"spark_legacy_int96", "spark_legacy_micros"} {
		rows := mustRead[row](t, peer(name))
		require.Len(t, rows, len(earlyDays))
		for i, got := range rows {
			assert.Equal(t, earlyDays[i], got.Day.Format(time.DateOnly))
			assert.Equal(t, row{got.Day, got.Day.Add(750 * time.Minute), *utc("1500-03-01T12:30:00Z"), []dayRow{{got.Day}}}, got)
		}
	}
	assert.Equal(t, earlyDays, readDays[dayRow](t, peer("spark_legacy_zoned")))
	assert.Equal(t, earlyDays[:2], readDays[timeRow](t, peer("spark_legacy_zoned")))

	// The day before the Julian 1500-03-01 is the Gregorian 1500-03-10.
	path := saveByLibrary(t, []struct {
		Day int32 `parquet:",date"`
	}{{int32(utc("1500-03-10T00:00:00Z").Unix() / 86400)}}, parquetgo.KeyValueMetadata("org.apache.spark.legacyDateTime", ""))
	assert.ErrorContains(t, readError[dayRow](t, path), "holds 1500-02-29, which does not fit the field dayRow.Day (time.Time): only the Julian calendar")
}

func TestEachWritersCalendarIsKnownByItsFooter(t *testing.T) {
	const version = "org.apache.spark.version"
	rebased, modern := earlyDays, earlyDays[:3]
	stored := append(slices.Clone(modern), "1582-10-14", "1500-03-11", "1500-03-09", "0000-12-30", "-0044-03-13")
	for _, c := range []struct {
		root                 string
		notes                []string
		dates, micros, int96 []string
	}{
		{"impala", nil, stored, stored, stored},
		{"spark_schema", []string{"org.apache.spark.sql.parquet.row.metadata", "{}"}, rebased, modern, modern},
		{"spark_schema", []string{version, "2.4.8"}, rebased, modern, modern},
		{"spark_schema", []string{version, "3.0.3"}, stored, stored, modern},
		{"spark_schema", []string{version, "3.1.0"}, stored, stored, stored},
		{"spark_schema", []string{version, "10.0.0"}, stored, stored, stored},
		{"spark_schema", []string{version, "3.1.1", "org.apache.spark.legacyINT96", ""}, stored, stored, modern[:2]},
		{"spark_schema", []string{version, "3.1.1", "org.apache.spark.legacyDateTime", ""}, rebased, modern[:2], stored},
		{"hive_schema", nil, modern, stored, modern},
		{"hive_schema", []string{"writer.time.zone", "UTC"}, stored, stored, modern},
		{"hive_schema", []string{"writer.date.proleptic", "true"}, stored, stored, modern},
		{"hive_schema", []string{"writer.date.proleptic", "false"}, rebased, stored, modern},
	} {
		edit := func(m *format.FileMetaData) {
			m.Schema[0].Name = c.root
			m.KeyValueMetadata = lo.Map(lo.Chunk(c.notes, 2), func(note []string, _ int) format.KeyValue { return format.KeyValue{Key: note[0], Value: note[1]} })
		}
		micros := withFooter(t, peer("spark_legacy_micros"), edit)
		assert.Equal(t, c.dates, readDays[dayRow](t, micros), c.notes)
		assert.Equal(t, c.micros, readDays[timeRow](t, micros), c.notes)
		assert.Equal(t, c.int96, readDays[timeRow](t, withFooter(t, peer("spark_legacy_int96"), edit)), c.notes)
	}
}

func TestInt96GivesTheDateThatSparkWrote(t *testing.T) {
	assert.Equal(t, []timeRow{
		{*utc("9999-12-31T03:00:00Z")},
		{time.Date(290000, 12, 30, 23, 0, 0, 1000, time.UTC)},
		{time.Date(-5000, 1, 1, 1, 0, 0, 0, time.UTC)},
		{*utc("1500-03-01T00:00:00Z")},
	}, mustRead[timeRow](t, peer("spark_far")))
	path := saveByLibrary(t, []struct{ At deprecated.Int96 }{{deprecated.Int96{0, 0, 1 << 31}}})
	assert.ErrorContains(t, readError[timeRow](t, path), "out of range")
}

func TestTheFilesUnitWins(t *testing.T) {
	type group struct{ NS time.Duration }
	type row struct {
		S     time.Duration   `parquet:",millis"`
		Bare  time.Duration   `parquet:"ms"`
		Plain time.Duration   `parquet:",micros"`
		List  []time.Duration `parquet:",nanos"`
		Group group
		Map   map[string]time.Duration
	}
	assert.Equal(t, []row{{2e9, 2e6, 2e3, []time.Duration{2e3, 3e3}, group{2}, map[string]time.Duration{"k": 2e9}}}, mustRead[row](t, peer("arrow_durations")))

	type seconds struct {
		At    time.Time `parquet:",millis"`
		Day   time.Time
		Clock time.Duration
	}
	assert.Equal(t, []seconds{{*utc("1970-01-02T00:00:01Z"), *utc("1970-01-02T00:00:00Z"), 61 * time.Second}}, mustRead[seconds](t, peer("arrow_seconds")))
	require.ErrorContains(t, readError[struct{ At time.Duration }](t, peer("arrow_seconds")), `"at" is a timestamp in units of 1s`)
	require.ErrorContains(t, readError[struct {
		S time.Time `parquet:",millis"`
	}](t, peer("arrow_durations")), `"s" is a duration in units of 1s`)
}

func TestFilesOfTwoUnitsAreNotReadAsOneCount(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"arrow_durations", "polars_durations"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), lo.Must(os.ReadFile(peer(name))), 0o600))
	}
	assert.Equal(t, []struct{ S time.Duration }{{2e9}, {2e9}}, mustRead[struct{ S time.Duration }](t, folder))
	assert.Equal(t, []struct{ S int }{{2000}}, mustRead[struct{ S int }](t, peer("polars_durations")))
	assert.ErrorContains(t, readError[struct{ S int }](t, folder), "read it into a time.Duration")
}

func TestOurDurationsComeBackUnderAnyTag(t *testing.T) {
	type wrote struct {
		Wait *time.Duration             `parquet:",millis"`
		Laps map[string][]time.Duration `parquet:",micros"`
	}
	type reads struct {
		Wait *time.Duration `parquet:",nanos"`
		Laps map[string][]time.Duration
	}
	row := wrote{new(time.Second), map[string][]time.Duration{"a": {time.Hour}}}
	assert.Equal(t, []reads{reads(row)}, mustRead[reads](t, lo.Must(write(t, []wrote{row}))))
}

func TestADamagedArrowSchemaLosesOnlyTheUnits(t *testing.T) {
	type row struct {
		S time.Duration `parquet:",millis"`
	}
	path := withFooter(t, peer("arrow_durations"), func(m *format.FileMetaData) {
		m.KeyValueMetadata[0].Value = base64.StdEncoding.EncodeToString(lo.Must(base64.StdEncoding.DecodeString(m.KeyValueMetadata[0].Value))[:100])
	})
	require.ErrorContains(t, readError[row](t, path), "the file's note of its unit is damaged")
	assert.Equal(t, []struct{ Plain int }{{2}}, mustRead[struct{ Plain int }](t, path))
}

func TestHalfFloatsAreRead(t *testing.T) {
	assert.Equal(t, "[{1.5} {-2} {65504} {5.9604645e-08} {-Inf} {-0} {NaN}]", fmt.Sprint(mustRead[struct{ Half float32 }](t, peer("arrow_halves"))))
	assert.Equal(t, math.Float64bits(0x1p-24), math.Float64bits(mustRead[struct{ Half float64 }](t, peer("arrow_halves"))[3].Half))
}

func TestOnlyEncryptedColumnsAreRefused(t *testing.T) {
	assert.Equal(t, []struct{ Open int }{{3}, {4}}, mustRead[struct{ Open int }](t, peer("arrow_encrypted")))
	err := readError[struct{ Open, Secret int }](t, peer("arrow_encrypted"))
	require.ErrorContains(t, err, `the column "secret": it is encrypted`)
	assert.NotContains(t, err.Error(), "damaged")
}

func TestEmptyPaddedAndAppendedPagesAreRead(t *testing.T) {
	type list struct{ List []bool }
	assert.Equal(t, lo.Times(4, func(i int) list { return list{slices.Repeat([]bool{true}, i%4)} }), mustRead[list](t, peer("arrow_empty_pages")))

	type row struct {
		At   time.Time
		Word string
	}
	assert.Equal(t, slices.Repeat([]row{{*utc("2024-02-29T00:00:00Z"), "a"}, {*utc("1969-12-31T00:00:00Z"), ""}}, 2), mustRead[row](t, peer("fastparquet_appended")))
}

// parquet-mr before 1.2.9 gave no dictionary's offset, and left its header out of the chunk's size.
func TestAChunkThatOmitsItsDictionarysHeaderIsRead(t *testing.T) {
	type row struct {
		Name, Note string `parquet:",dict"`
	}
	type plain struct{ Name, Note string }
	original := saveByLibrary(t, []row{{"a", "x"}, {"b", "y"}, {"a", "z"}}, parquetgo.DataPageVersion(1))
	data := lo.Must(os.ReadFile(original))
	path := withFooter(t, original, func(m *format.FileMetaData) {
		m.CreatedBy = "parquet-mr"
		for i := range m.RowGroups[0].Columns {
			chunk := &m.RowGroups[0].Columns[i].MetaData
			in := new(thrift.CompactProtocol).NewReader(bytes.NewReader(data[chunk.DictionaryPageOffset:]))
			require.NoError(t, thrift.NewDecoder(in).Decode(new(format.PageHeader)))
			chunk.TotalCompressedSize -= int64(in.BytesRead())
			chunk.DataPageOffset, chunk.DictionaryPageOffset, chunk.Encoding = chunk.DictionaryPageOffset, 0, nil
		}
	})
	assert.Equal(t, []plain{{"a", "x"}, {"b", "y"}, {"a", "z"}}, mustRead[plain](t, path))
}

// hadoopLZ4 writes a page as one run of two blocks.
type hadoopLZ4 struct{ compress.Codec }

func (hadoopLZ4) CompressionCodec() format.CompressionCodec { return format.Lz4 }

func (c hadoopLZ4) Encode(dst, src []byte) ([]byte, error) {
	dst = binary.BigEndian.AppendUint32(dst[:0], uint32(len(src)))
	for half := range slices.Chunk(src, len(src)/2+1) {
		block := lo.Must(c.Codec.Encode(nil, half))
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(block))), block...)
	}
	return dst, nil
}

func TestHadoopsLZ4IsReadAndLZOIsNamed(t *testing.T) {
	for version := range 2 {
		path, want := numberedFile(t, parquetgo.Compression(hadoopLZ4{&parquetgo.Lz4Raw}), parquetgo.DataPageVersion(1+version))
		got, err := parquet.Input[numberedRow](path).Collect(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	path := withFooter(t, sample, func(m *format.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.Codec = format.LZO })
	assert.ErrorContains(t, readError[struct{ ID int }](t, path), `row group 0: the column "id": its codec, LZO, cannot be read`)
}
