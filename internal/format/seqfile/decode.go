package seqfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"unicode/utf8"

	"github.com/thence/thence/internal/mem/slab"
)

// A Decoder turns a Writable's bytes into a value that does not refer to them.
// It serves one goroutine.
type Decoder[T any] func(data []byte) (T, error)

// ErrMalformed reports bytes that the Writable cannot have written, as opposed
// to a value that the Go type cannot hold.
var ErrMalformed = errors.New("the file is damaged: the bytes are not those of its Writable")

// NewDecoder returns a decoder of the Java class into T, or an error that says
// which types the class can be read into.
func NewDecoder[T any](class string) (Decoder[T], error) {
	var decoder Decoder[T]
	var fitting string
	switch class {
	case textClass:
		decoder, fitting = bytesDecoder[T](textPayload), "string"
	case bytesClass:
		decoder, fitting = bytesDecoder[T](bytesPayload), "[]byte"
	case byteClass:
		decoder, fitting = integerDecoder[T](fixed(1)), "int8"
	case shortClass:
		decoder, fitting = integerDecoder[T](fixed(2)), "int16"
	case intClass:
		decoder, fitting = integerDecoder[T](fixed(4)), "int32"
	case longClass:
		decoder, fitting = integerDecoder[T](fixed(8)), "int64"
	case vIntClass:
		decoder, fitting = integerDecoder[T](variable), "int32"
	case vLongClass:
		decoder, fitting = integerDecoder[T](variable), "int64"
	case booleanClass:
		decoder, fitting = converted[T](fixed(1), func(n int64) bool { return n != 0 }), "bool"
	case floatClass:
		decoder, fitting = floatDecoder[T](), "float32"
	case doubleClass:
		decoder, fitting = converted[T](fixed(8), func(n int64) float64 { return math.Float64frombits(uint64(n)) }), "float64"
	case nullClass:
		fitting = "struct{}"
		if t := reflect.TypeFor[T](); t.Kind() == reflect.Struct && t.NumField() == 0 {
			decoder = converted[T](fixed(0), func(int64) struct{} { return struct{}{} })
		}
	default:
		return nil, fmt.Errorf("%q has no Go type: only Text, BytesWritable, BooleanWritable, NullWritable and the number Writables do", class)
	}
	if decoder == nil {
		return nil, fmt.Errorf("%s cannot be read into %v: use %s", class, reflect.TypeFor[T](), fitting)
	}
	return decoder, nil
}

func textPayload(data []byte) ([]byte, bool) {
	n, size := varint(data)
	return data[size:], size > 0 && n == int64(len(data)-size)
}

func bytesPayload(data []byte) ([]byte, bool) {
	if len(data) < 4 {
		return nil, false
	}
	return data[4:], int64(binary.BigEndian.Uint32(data)) == int64(len(data)-4)
}

func bytesDecoder[T any](payload func([]byte) ([]byte, bool)) Decoder[T] {
	t := reflect.TypeFor[T]()
	isString := t.Kind() == reflect.String
	if !isString && (t.Kind() != reflect.Slice || t.Elem().Kind() != reflect.Uint8) {
		return nil
	}
	var copies slab.Slab
	return func(data []byte) (none T, _ error) {
		data, ok := payload(data)
		switch {
		case !ok:
			return none, ErrMalformed
		case !isString:
			return as[T](copies.Bytes(data)), nil
		case !utf8.Valid(data):
			return none, fmt.Errorf("%.40q is not UTF-8: read it into a []byte", data)
		}
		return as[T](copies.String(data)), nil
	}
}

// A numberFormat reads a number that takes up all of data.
type numberFormat func(data []byte) (n int64, ok bool)

func fixed(size int) numberFormat {
	return func(data []byte) (n int64, ok bool) {
		for _, b := range data {
			n = n<<8 | int64(b)
		}
		unused := 64 - 8*size
		return n << unused >> unused, len(data) == size
	}
}

func variable(data []byte) (int64, bool) {
	n, size := varint(data)
	return n, size > 0 && size == len(data)
}

// converted returns nil unless T is of the same kind as U.
func converted[T, U any](read numberFormat, convert func(int64) U) Decoder[T] {
	if reflect.TypeFor[T]().Kind() != reflect.TypeFor[U]().Kind() {
		return nil
	}
	return func(data []byte) (none T, _ error) {
		n, ok := read(data)
		if !ok {
			return none, ErrMalformed
		}
		return as[T](convert(n)), nil
	}
}

func floatDecoder[T any]() Decoder[T] {
	single := func(n int64) float32 { return math.Float32frombits(uint32(n)) }
	if reflect.TypeFor[T]().Kind() == reflect.Float64 {
		return converted[T](fixed(4), func(n int64) float64 { return float64(single(n)) })
	}
	return converted[T](fixed(4), single)
}

func integerDecoder[T any](read numberFormat) Decoder[T] {
	switch reflect.TypeFor[T]().Kind() {
	case reflect.Int:
		return narrowed[T, int](read)
	case reflect.Int8:
		return narrowed[T, int8](read)
	case reflect.Int16:
		return narrowed[T, int16](read)
	case reflect.Int32:
		return narrowed[T, int32](read)
	case reflect.Int64:
		return narrowed[T, int64](read)
	case reflect.Uint:
		return narrowed[T, uint](read)
	case reflect.Uint8:
		return narrowed[T, uint8](read)
	case reflect.Uint16:
		return narrowed[T, uint16](read)
	case reflect.Uint32:
		return narrowed[T, uint32](read)
	case reflect.Uint64:
		return narrowed[T, uint64](read)
	}
	return nil
}

func narrowed[T any, N integer](read numberFormat) Decoder[T] {
	return func(data []byte) (none T, _ error) {
		n, ok := read(data)
		if !ok {
			return none, ErrMalformed
		}
		if narrow := N(n); int64(narrow) == n && (narrow < 0) == (n < 0) {
			return as[T](narrow), nil
		}
		return none, fmt.Errorf("%d does not fit %v", n, reflect.TypeFor[T]())
	}
}
