package codec

import (
	"bytes"
	"math"
	"reflect"
	"strconv"
	"time"
)

// AppendFloat adds to dst the shortest text that reads back as f, a float of
// the given size in bits (32 or 64). Magnitudes from 1e-6 up to 1e21 are plain
// digits, whole ones ending in ".0"; others have an exponent. The rest are
// "NaN", "Infinity" and "-Infinity".
func AppendFloat(dst []byte, f float64, bits int) []byte {
	smallest := 1e-6
	if bits == 32 {
		f, smallest = float64(float32(f)), float64(float32(smallest))
	}
	switch magnitude := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case f != 0 && (magnitude < smallest || magnitude >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	out := strconv.AppendFloat(dst, f, 'f', -1, bits)
	if bytes.IndexByte(out[len(dst):], '.') < 0 {
		out = append(out, ".0"...)
	}
	return out
}

// leafWriter returns nil unless t is written whole. quoted says that its text
// needs quotes inside a list.
func leafWriter(t reflect.Type) (write textWriter, quoted bool) {
	if method := ownText(t); method != nil {
		return func(e *encoder, dst []byte, a Address, _ depth) ([]byte, error) {
			text, err := e.marshal(method, a)
			return append(dst, text...), err
		}, true
	}
	kind := scalarOf(t)
	switch {
	case kind != notScalar:
	case t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		kind = scalarBytes
	case t.Kind() == reflect.Complex64 || t.Kind() == reflect.Complex128:
		return func(_ *encoder, dst []byte, a Address, _ depth) ([]byte, error) {
			return append(dst, strconv.FormatComplex(a.reflected(t).Complex(), 'g', -1, t.Bits())...), nil
		}, true
	default:
		return nil, false
	}
	return func(_ *encoder, dst []byte, a Address, _ depth) ([]byte, error) {
		return appendTextScalar(dst, kind, a), nil
	}, kind == scalarString || kind == scalarBytes
}

// ownText also finds the text of a type declared from a standard one, which has lost its methods.
func ownText(t reflect.Type) appendMethod {
	switch method := textMethod(t); {
	case method != nil && t != timeType:
		return method
	case definedAs(t, timeType):
		return appendTime
	case definedAs(t, bigIntType):
		return textMethod(bigIntType)
	case definedAs(t, ipType):
		return textMethod(ipType)
	default:
		return nil
	}
}

// appendTime uses UTC for an offset with seconds, which RFC 3339 cannot hold,
// so that the instant is kept.
func appendTime(a Address, dst []byte) ([]byte, error) {
	t := *at[time.Time](a)
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC()
	}
	return t.AppendText(dst)
}

func appendTextScalar(dst []byte, kind scalar, a Address) []byte {
	switch kind {
	case scalarString:
		return append(dst, *at[string](a)...)
	case scalarBytes:
		return append(dst, *at[[]byte](a)...)
	case scalarInt8, scalarInt16, scalarInt32, scalarInt64:
		return strconv.AppendInt(dst, loadInt(kind, a), 10)
	case scalarFloat64:
		return AppendFloat(dst, *at[float64](a), 64)
	case scalarFloat32:
		return AppendFloat(dst, float64(*at[float32](a)), 32)
	case scalarBool:
		return strconv.AppendBool(dst, *at[bool](a))
	default:
		return strconv.AppendUint(dst, loadUint(kind, a), 10)
	}
}
