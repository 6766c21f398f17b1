package seqfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"unicode/utf8"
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
type Encoder[T any] struct {
	// Class is the Writable's Java name.
	Class string
	// Append appends a value's bytes.
	Append func(dst []byte, value T) ([]byte, error)
}

// NewEncoder returns T's encoder, or an error if T has no Writable.
func NewEncoder[T any]() (Encoder[T], error) {
	switch t := reflect.TypeFor[T](); t.Kind() {
	case reflect.String:
		return Encoder[T]{textClass, encodeText[T]}, nil
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return Encoder[T]{bytesClass, encodeBytes[T]}, nil
		}
	case reflect.Struct:
		if t.NumField() == 0 {
			return Encoder[T]{nullClass, func(dst []byte, _ T) ([]byte, error) { return dst, nil }}, nil
		}
	case reflect.Bool:
		return fixedEncoder[T, uint8](booleanClass, 1), nil
	case reflect.Int8:
		return fixedEncoder[T, int8](byteClass, 1), nil
	case reflect.Uint8:
		return fixedEncoder[T, uint8](shortClass, 2), nil
	case reflect.Int16:
		return fixedEncoder[T, int16](shortClass, 2), nil
	case reflect.Uint16:
		return fixedEncoder[T, uint16](intClass, 4), nil
	case reflect.Int32:
		return fixedEncoder[T, int32](intClass, 4), nil
	case reflect.Uint32:
		return fixedEncoder[T, uint32](longClass, 8), nil
	case reflect.Int:
		return fixedEncoder[T, int](longClass, 8), nil
	case reflect.Int64:
		return fixedEncoder[T, int64](longClass, 8), nil
	case reflect.Uint:
		return fixedEncoder[T, uint](longClass, 8), nil
	case reflect.Uint64:
		return fixedEncoder[T, uint64](longClass, 8), nil
	case reflect.Float32:
		return fixedEncoder[T, int32](floatClass, 4), nil
	case reflect.Float64:
		return fixedEncoder[T, int64](doubleClass, 8), nil
	}
	return Encoder[T]{}, fmt.Errorf("the type %v has no Writable: use a string, []byte, bool, integer or float, or struct{} for NullWritable", reflect.TypeFor[T]())
}

type integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64
}

// fixedEncoder writes the bits of T, taken as an N, as size big-endian bytes.
func fixedEncoder[T any, N integer](class string, size int) Encoder[T] {
	return Encoder[T]{class, func(dst []byte, value T) ([]byte, error) {
		n := as[N](value)
		if n > 0 && uint64(n) > math.MaxInt64 {
			return nil, fmt.Errorf("%d does not fit a LongWritable", uint64(n))
		}
		return binary.BigEndian.AppendUint64(dst, uint64(n)<<(64-8*size))[:len(dst)+size], nil
	}}
}

func encodeText[T any](dst []byte, value T) ([]byte, error) {
	text := as[string](value)
	if !utf8.ValidString(text) {
		return nil, fmt.Errorf("%.40q is not UTF-8, as Text must be: write it as a []byte", text)
	}
	return appendText(dst, text), nil
}

func encodeBytes[T any](dst []byte, value T) ([]byte, error) {
	data := as[[]byte](value)
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(data))), data...), nil
}
