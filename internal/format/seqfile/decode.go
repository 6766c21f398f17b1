package seqfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A Decoder turns a Writable's bytes into a value, at an address, that does not refer to them.
// It serves one goroutine.
type Decoder func(data []byte, to mem.Address) error

// ErrMalformed reports bytes that the Writable cannot have written, as opposed
// to a value that the Go type cannot hold.
var ErrMalformed = errors.New("the file is damaged: the bytes are not those of its Writable")

// numberClasses gives each class's size in bytes, which is 0 for a varint, and the Go type that fits it.
var numberClasses = map[string]struct {
	size    int
	fitting string
}{
	byteClass: {1, "int8"}, shortClass: {2, "int16"}, intClass: {4, "int32"}, longClass: {8, "int64"}, vIntClass: {0, "int32"}, vLongClass: {0, "int64"},
	booleanClass: {1, "bool"}, floatClass: {4, "float32"}, doubleClass: {8, "float64"},
}

// CheckReadable refuses a type that no Writable can be read into.
func CheckReadable(t *schema.Type) error {
	_, err := NewEncoder(t)
	return lo.Ternary(t.Reads == schema.Text, nil, err)
}

// NewDecoder returns a decoder of one of the header's Java classes into a type,
// or an error that says which type the class can be read into.
func (h Header) NewDecoder(class string, t *schema.Type) (Decoder, error) {
	number, isNumber := numberClasses[class]
	holdsBytes := t.Kind == schema.String || t.Kind == schema.Bytes
	switch {
	case class == textClass && (holdsBytes || t.Reads == schema.Text || t.Reads == schema.Time || t.Reads == schema.Decimal):
		return bytesDecoder(t, textPayload, t.Reads != t.Kind && (t.Kind != schema.String || h.marked) || !holdsBytes), nil
	case class == bytesClass && holdsBytes:
		return bytesDecoder(t, bytesPayload, false), nil
	case class == nullClass && isNull(t):
		return func(data []byte, _ mem.Address) error { return lo.Ternary(len(data) == 0, nil, ErrMalformed) }, nil
	case isNumber && numberSetter(class, t) != nil:
		return numberDecoder(t, number.size, numberSetter(class, t)), nil
	}
	if fitting := cmp.Or(number.fitting, map[string]string{textClass: "string", bytesClass: "[]byte", nullClass: "struct{}"}[class]); fitting != "" {
		return nil, fmt.Errorf("%s cannot be read into %v: use %s", class, t.Go, fitting)
	}
	return nil, fmt.Errorf("%q has no Go type: only Text, BytesWritable, BooleanWritable, NullWritable and the number Writables do", class)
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

// bytesDecoder takes the bytes as they are, unless they are to be parsed as the type's text.
func bytesDecoder(t *schema.Type, payload func([]byte) ([]byte, bool), parsed bool) Decoder {
	parser := schema.Parser{Notation: schema.Plain}
	return func(data []byte, to mem.Address) error {
		data, ok := payload(data)
		switch {
		case !ok:
			return ErrMalformed
		case t.Kind == schema.Bytes && !parsed:
			*mem.At[[]byte](to) = parser.Copies.Bytes(data)
		case !utf8.Valid(data):
			return fmt.Errorf("%.40q is not UTF-8: read it into a []byte", data)
		case !parsed:
			*mem.At[string](to) = parser.Copies.String(data)
		default:
			if err := parser.Parse(t, to, mem.StringOf(data)); err != nil {
				return fmt.Errorf("%.40q %w", data, err)
			}
		}
		return nil
	}
}

// numberSetter returns what stores a class's bits and reports whether they fit, or nil if none could.
func numberSetter(class string, t *schema.Type) func(to mem.Address, n int64) bool {
	switch {
	case class == booleanClass && t.Kind == schema.Bool:
		return func(to mem.Address, n int64) bool { *mem.At[bool](to) = n != 0; return true }
	case class == floatClass && t.Kind == schema.Float:
		return func(to mem.Address, n int64) bool {
			t.SetFloat(to, float64(math.Float32frombits(uint32(n))))
			return true
		}
	case class == doubleClass && t.Kind == schema.Float && t.Size == 8:
		return func(to mem.Address, n int64) bool { *mem.At[int64](to) = n; return true }
	case strings.HasPrefix(numberClasses[class].fitting, "int") && isInteger(t):
		return func(to mem.Address, n int64) bool { return t.SetInteger(to, n, false) }
	}
	return nil
}

func numberDecoder(t *schema.Type, size int, set func(mem.Address, int64) bool) Decoder {
	return func(data []byte, to mem.Address) error {
		n, length := int64(0), size
		if size == 0 {
			n, length = varint(data)
		} else {
			for _, b := range data {
				n = n<<8 | int64(b)
			}
			n = n << (64 - 8*size) >> (64 - 8*size)
		}
		if length == 0 || length != len(data) {
			return ErrMalformed
		}
		if !set(to, n) {
			return fmt.Errorf("%d does not fit %v", n, t.Go)
		}
		return nil
	}
}
