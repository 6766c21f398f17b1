package seqfile

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// sequenceSamples holds files that Hadoop wrote, and the program that had it do so.
const sequenceSamples = "../../../testdata/sequencefile/"

type pair[K, V any] struct {
	Key   K
	Value V
}

func encoderOf[T any]() (Encoder, error) {
	return NewEncoder(schema.Of(reflect.TypeFor[T](), schema.SequenceFile))
}

func decoderOf[T any](class string) (func([]byte) (T, error), error) {
	decode, err := Header{}.NewDecoder(class, schema.Of(reflect.TypeFor[T](), schema.SequenceFile))
	value := new(T)
	return func(data []byte) (T, error) {
		err := decode(data, mem.AddressOf(value))
		return *value, err
	}, err
}

func decodeFile[K, V any](path string) (pairs []pair[K, V], _ error) {
	data := lo.Must(os.ReadFile(path))
	header := lo.Must(ReadHeader(bytes.NewReader(data)))
	keys, keyErr := decoderOf[K](header.KeyClass)
	values, valueErr := decoderOf[V](header.ValueClass)
	records, err := readSplit(data, 20_000)
	if err := cmp.Or(keyErr, valueErr, err); err != nil {
		return nil, err
	}
	for _, record := range records {
		key, keyErr := keys([]byte(record[0]))
		value, valueErr := values([]byte(record[1]))
		if err := cmp.Or(keyErr, valueErr); err != nil {
			return nil, err
		}
		pairs = append(pairs, pair[K, V]{key, value})
	}
	return pairs, nil
}

func readSequence[K, V any](t *testing.T, path string) []pair[K, V] {
	t.Helper()
	pairs, err := decodeFile[K, V](path)
	require.NoError(t, err, path)
	return pairs
}

func writeSequence[K, V any](t *testing.T, pairs ...pair[K, V]) (path string, _ error) {
	t.Helper()
	keys, keyErr := encoderOf[K]()
	values, valueErr := encoderOf[V]()
	if err := cmp.Or(keyErr, valueErr); err != nil {
		return "", err
	}
	var file bytes.Buffer
	w := NewWriter(&file, keys, values)
	for _, p := range pairs {
		record, err := AppendRecord(nil, keys, mem.AddressOf(&p.Key), values, mem.AddressOf(&p.Value))
		if err != nil {
			return "", err
		}
		lo.Must(w.Write(record))
	}
	require.NoError(t, w.Close())
	path = filepath.Join(t.TempDir(), "out.seq")
	return path, os.WriteFile(path, file.Bytes(), 0o600)
}

func sequenceText[K, V any](pairs []pair[K, V]) string {
	return strings.Join(lo.Map(pairs, func(p pair[K, V], _ int) string { return fmt.Sprintf("%v\t%v\n", p.Key, p.Value) }), "")
}

func sequenceLines(count int) []pair[int64, string] {
	return lo.Times(count, func(i int) pair[int64, string] {
		if i == 100 {
			return pair[int64, string]{Key: 100, Value: strings.Join(lo.Times(200_000, strconv.Itoa), "")}
		}
		return pair[int64, string]{Key: int64(i), Value: strings.Repeat("é", i%7)}
	})
}

func sequenceKeys[K any](keys ...K) []pair[K, struct{}] {
	return lo.Map(keys, func(key K, _ int) pair[K, struct{}] { return pair[K, struct{}]{Key: key} })
}

func TestMismatchesAreRefused(t *testing.T) {
	for _, c := range []struct {
		err  error
		want string
	}{
		{lo.T2(decodeFile[int64, struct{}](sequenceSamples + "lines-plain.seq")).B, "use string"},
		{lo.T2(decodeFile[float32, struct{}](sequenceSamples + "DoubleWritable.seq")).B, "DoubleWritable cannot be read into float32"},
		{lo.T2(decodeFile[string, struct{}](sequenceSamples + "MapWritable.seq")).B, "MapWritable\" has no Go type"},
		{lo.T2(decodeFile[string, struct{}](sequenceSamples + "BytesWritable.seq")).B, "not UTF-8"},
		{lo.T2(decodeFile[int32, struct{}](sequenceSamples + "LongWritable.seq")).B, "-9223372036854775808 does not fit int32"},
		{lo.T2(decodeFile[uint64, struct{}](sequenceSamples + "ByteWritable.seq")).B, "-128 does not fit uint64"},
		{lo.T2(writeSequence(t, sequenceKeys("\xff")...)).B, "not UTF-8"},
		{lo.T2(writeSequence(t, sequenceKeys[uint64](1<<63)...)).B, "9223372036854775808 does not fit a LongWritable"},
		{lo.T2(writeSequence[*int, string](t)).B, "*int has no Writable"},
	} {
		assert.ErrorContains(t, c.err, c.want)
	}
}

func TestWeReadRandomisedBzip2(t *testing.T) {
	pairs := readSequence[struct{}, int](t, sequenceSamples+"randomised-bzip2.seq")
	assert.Equal(t, map[pair[struct{}, int]]int{{Value: 1}: 100_000}, lo.CountValues(pairs))
}

func TestWeReadEveryWritable(t *testing.T) { checkWritables(t, sequenceSamples) }

func checkWritables(t *testing.T, folder string) {
	t.Helper()
	type id int
	checkWritable[int8](t, folder+"ByteWritable.seq", -128, 127)
	checkWritable[int16](t, folder+"ShortWritable.seq", -32768, 32767)
	checkWritable[int32](t, folder+"IntWritable.seq", math.MinInt32, math.MaxInt32)
	checkWritable[id](t, folder+"IntWritable.seq", math.MinInt32, math.MaxInt32)
	checkWritable[int64](t, folder+"LongWritable.seq", math.MinInt64, math.MaxInt64)
	checkWritable[int32](t, folder+"VIntWritable.seq", -113, -112, 127, 128)
	checkWritable[int64](t, folder+"VLongWritable.seq", math.MinInt64, 65536, math.MaxInt64)
	checkWritable[float32](t, folder+"FloatWritable.seq", -1.5, math.MaxFloat32)
	checkWritable[float64](t, folder+"FloatWritable.seq", -1.5, math.MaxFloat32)
	checkWritable(t, folder+"DoubleWritable.seq", 0.1, math.Inf(-1))
	checkWritable(t, folder+"BooleanWritable.seq", true, false)
	checkWritable(t, folder+"BytesWritable.seq", []byte{0, 255}, []byte{})
}

// checkWritable also writes the keys, and reads them back.
func checkWritable[K any](t *testing.T, path string, keys ...K) {
	t.Helper()
	assert.Equal(t, sequenceKeys(keys...), readSequence[K, struct{}](t, path), path)
	assert.Equal(t, sequenceKeys(keys...), readSequence[K, struct{}](t, lo.Must(writeSequence(t, sequenceKeys(keys...)...))), path)
}

func runSequencePeer(t *testing.T, args ...string) string {
	t.Helper()
	classpath := os.Getenv("THENCE_HADOOP_CLASSPATH")
	if classpath == "" {
		t.Skip("THENCE_HADOOP_CLASSPATH is not set")
	}
	var stderr strings.Builder
	java := exec.CommandContext(t.Context(), "java", append([]string{"-Dfile.encoding=UTF-8", "-cp", classpath, sequenceSamples + "Peer.java"}, args...)...)
	java.Stderr = &stderr
	out, err := java.Output()
	require.NoError(t, err, stderr.String())
	return string(out)
}

func TestWeReadWhatHadoopWrites(t *testing.T) {
	folder := t.TempDir() + "/"
	t.Log(runSequencePeer(t, "write", folder, "300"))
	checkWritables(t, folder)
	paths := lo.Must(filepath.Glob(folder + "lines-*"))
	require.GreaterOrEqual(t, len(paths), 7)
	for _, path := range paths {
		assert.True(t, assert.ObjectsAreEqual(sequenceLines(300), readSequence[int64, string](t, path)), path)
	}
}

func TestHadoopReadsWhatWeWrite(t *testing.T) {
	got := runSequencePeer(t, "read", "60000",
		lo.Must(writeSequence(t, pair[int8, int16]{Key: -128, Value: -300})),
		lo.Must(writeSequence(t, pair[uint8, uint16]{Key: 255, Value: 65535})),
		lo.Must(writeSequence(t, pair[int32, uint32]{Key: math.MinInt32, Value: math.MaxUint32})),
		lo.Must(writeSequence(t, pair[float32, float64]{Key: -1.5, Value: 0.1})),
		lo.Must(writeSequence(t, pair[bool, []byte]{Key: true, Value: []byte{0, 255}})),
		lo.Must(writeSequence(t, sequenceKeys("", "😀")...)),
		lo.Must(writeSequence[int, string](t)),
		lo.Must(writeSequence(t, sequenceLines(30_000)...)),
	)
	small, large, _ := strings.Cut(got, "LongWritable\tText\nLongWritable\tText\n")
	assert.Equal(t, "ByteWritable\tShortWritable\n-128\t-300\n"+
		"ShortWritable\tIntWritable\n255\t65535\n"+
		"IntWritable\tLongWritable\n-2147483648\t4294967295\n"+
		"FloatWritable\tDoubleWritable\n-1.5\t0.1\n"+
		"BooleanWritable\tBytesWritable\ntrue\t00 ff\n"+
		"Text\tNullWritable\n\t(null)\n😀\t(null)\n", small)
	assert.True(t, large == sequenceText(sequenceLines(30_000)), "Hadoop read other records") //nolint:testifylint // too long to print
}
