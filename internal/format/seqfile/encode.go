package seqfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// The Writables that have a Go type.
const (
	classPackage = "org.apache.hadoop.io."

	textClass    = classPackage + "Text"
	bytesClass   = classPackage + "BytesWritable"
	booleanClass = classPackage + "BooleanWritable"
	byteClass    = classPackage + "ByteWritable"
	shortClass   = classPackage + "ShortWritable"
	intClass     = classPackage + "IntWritable"
	longClass    = classPackage + "LongWritable"
	vIntClass    = classPackage + "VIntWritable"
	vLongClass   = classPackage + "VLongWritable"
	floatClass   = classPackage + "FloatWritable"
	doubleClass  = classPackage + "DoubleWritable"
	nullClass    = classPackage + "NullWritable"
)

// An Encoder serialises a Go type as a Writable. Goroutines may share it.
type Encoder struct {
	// Class is the Writable's Java name.
	Class string
	// Append appends the bytes of the value at an address.
	Append func(dst []byte, from mem.Address) ([]byte, error)
	// marked is set if the file needs [schema.TextMark].
	marked bool
}

// integerClasses are by their size in bytes.
var integerClasses = map[int]string{1: byteClass, 2: shortClass, 4: intClass, 8: longClass}

// NewEncoder returns a type's encoder, or an error if it has no Writable.
func NewEncoder(t *schema.Type) (Encoder, error) {
	switch size := int(t.Size); {
	case t.Writes == schema.String || t.Writes == schema.Text || t.Writes == schema.Time || t.Writes == schema.Decimal:
		return Encoder{textClass, textEncoder(t), t.Kind == schema.String && t.Writes == schema.Text}, nil
	case t.Kind == schema.Bytes:
		return Encoder{Class: bytesClass, Append: encodeBytes}, nil
	case isNull(t):
		return Encoder{Class: nullClass, Append: func(dst []byte, _ mem.Address) ([]byte, error) { return dst, nil }}, nil
	case t.Kind == schema.Bool:
		return fixedEncoder(t, booleanClass, 1), nil
	case t.Kind == schema.Float:
		return fixedEncoder(t, lo.Ternary(size == 4, floatClass, doubleClass), size), nil
	case isInteger(t):
		// An unsigned integer needs the next size up, and an int is a long on every processor.
		size = min(lo.Ternary(t.Kind == schema.Uint || t.Go.Kind() == reflect.Int, 2*size, size), 8)
		return fixedEncoder(t, integerClasses[size], size), nil
	}
	return Encoder{}, fmt.Errorf("the type %v has no Writable: use a string, []byte, bool, integer, float or type with a text form, or struct{} for NullWritable", t.Go)
}

func isNull(t *schema.Type) bool { return t.Kind == schema.Struct && t.Go.NumField() == 0 }

func isInteger(t *schema.Type) bool {
	return t.Kind == schema.Int || t.Kind == schema.Uint || t.Kind == schema.Duration
}

// fixedEncoder writes a value's bits as size big-endian bytes.
func fixedEncoder(t *schema.Type, class string, size int) Encoder {
	return Encoder{Class: class, Append: func(dst []byte, from mem.Address) ([]byte, error) {
		bits := from.Unsigned(t.Size)
		if t.Kind == schema.Int {
			bits = uint64(from.Signed(t.Size))
		} else if t.Kind == schema.Uint && bits > math.MaxInt64 {
			return nil, fmt.Errorf("%d does not fit a LongWritable", bits)
		}
		return binary.BigEndian.AppendUint64(dst, bits<<(64-8*size))[:len(dst)+size], nil
	}}
}

func textEncoder(t *schema.Type) func([]byte, mem.Address) ([]byte, error) {
	return func(dst []byte, from mem.Address) (_ []byte, err error) {
		var text []byte
		if t.Writes == schema.String {
			text = mem.BytesOf(*mem.At[string](from))
		} else {
			text, err = schema.Plain.Append(nil, t, from)
		}
		if !utf8.Valid(text) {
			return nil, fmt.Errorf("%.40q is not UTF-8, as Text must be: write it as a []byte", text)
		}
		return appendText(dst, mem.StringOf(text)), err
	}
}

func encodeBytes(dst []byte, from mem.Address) ([]byte, error) {
	data := *mem.At[[]byte](from)
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(data))), data...), nil
}
