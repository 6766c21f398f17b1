// Package schema says what a Go type means in a file: its fields and their
// names, which of them can be null, and which are decimals, dates or text.
//
// [Of] turns a type into a tree, once. A format walks that tree, or takes it as
// flat [Type.Columns], and says only how it stores each [Kind].
// The package's messages name the options of package io.
package schema

import (
	"database/sql/driver"
	"encoding/json/v2"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema/decimal"
)

// A Format is the key of the struct tag that speaks for a family of files.
type Format string

// The formats.
const (
	CSV          Format = "csv"
	JSON         Format = "json"
	Parquet      Format = "parquet"
	SequenceFile Format = "sequencefile"
	DB           Format = "db"
	// Lines is Hadoop's text, which has a column for every field, exported or not.
	Lines Format = "text"
)

// A Kind is a logical type.
type Kind uint8

// The kinds. Those from Bool to Text are scalars, which a [Notation] reads and writes.
const (
	Opaque Kind = iota // an interface, or what is not data
	Bool
	Int
	Uint
	Float
	Complex
	String
	Bytes
	Time
	Duration
	Decimal
	Text   // by the type's own MarshalText or UnmarshalText
	Custom // by its own JSON methods, or in a database by Scan or Value
	Pointer
	Maybe
	List
	Array
	Map
	Struct
)

// IsScalar reports whether a value of the kind fits in a cell.
func (k Kind) IsScalar() bool { return Bool <= k && k <= Text }

// A Type is a Go type as one format sees it, under one tag. It never changes,
// and may lead back to itself.
type Type struct {
	Go   reflect.Type
	Size uintptr
	// Kind is how a value lies in memory. Reads and Writes are how it is stored,
	// which differs where a tag makes a decimal of it, or it has methods of its own.
	Kind, Reads, Writes Kind
	Tag
	// Key is a map's. Elem is what a pointer, a Maybe, a list, an array or a map holds.
	Key, Elem *Type
	Fields    []Field
	// Err says what is wrong with the field of this type. It lacks the field's name.
	Err error

	format Format
	text   Coder
	// isPair marks the struct of a key and a value, which no user has declared.
	isPair bool
	// omitted are the names of the columns that a row goes without.
	omitted []string
	// absent is the type's method Absent, or a Maybe's lack of a value.
	absent func(mem.Address) bool
}

type typeKey struct {
	Go     reflect.Type
	format Format
	tag    Tag
}

// trees maps the typeKey of a root to its *Type.
var trees sync.Map

// Of returns the tree of a type.
func Of(t reflect.Type, format Format) *Type {
	key := typeKey{Go: t, format: format}
	tree, ok := trees.Load(key)
	if !ok {
		tree, _ = trees.LoadOrStore(key, builder{types: map[typeKey]*Type{}}.build(key))
	}
	return tree.(*Type)
}

// A builder holds the types of one tree, finished or not.
type builder struct {
	types map[typeKey]*Type
	// unexported makes columns of unexported fields too.
	unexported bool
}

func (b builder) build(key typeKey) *Type {
	if t, ok := b.types[key]; ok {
		return t
	}
	t := &Type{Go: key.Go, Size: key.Go.Size(), Kind: kindOf(key.Go, key.format), Tag: key.tag, format: key.format}
	b.types[key] = t
	t.findMethods()
	switch t.Kind {
	case Map:
		t.Key = b.build(typeKey{Go: t.Go.Key(), format: t.format})
		fallthrough
	case Pointer, List, Array:
		t.Elem = b.build(typeKey{t.Go.Elem(), t.format, t.Tag})
	case Maybe:
		t.Elem = b.build(typeKey{t.Go.Field(0).Type, t.format, t.Tag})
	case Struct:
		t.Fields = b.fieldsOf(t.Go, t.format)
		t.adoptEmbedded()
	}
	t.Err = t.applyTag()
	return t
}

var (
	timeType   = reflect.TypeFor[time.Time]()
	numberType = reflect.TypeFor[decimal.Number]()
	plainKinds = map[reflect.Kind]Kind{
		reflect.Bool: Bool, reflect.Int: Int, reflect.Int8: Int, reflect.Int16: Int, reflect.Int32: Int, reflect.Int64: Int,
		reflect.Uint: Uint, reflect.Uint8: Uint, reflect.Uint16: Uint, reflect.Uint32: Uint, reflect.Uint64: Uint, reflect.Uintptr: Uint,
		reflect.Float32: Float, reflect.Float64: Float, reflect.Complex64: Complex, reflect.Complex128: Complex, reflect.String: String,
		reflect.Pointer: Pointer, reflect.Slice: List, reflect.Array: Array, reflect.Map: Map, reflect.Struct: Struct,
	}
)

func kindOf(t reflect.Type, format Format) Kind {
	switch kind := plainKinds[t.Kind()]; {
	case t == reflect.TypeFor[time.Duration]():
		return Duration
	case kind == List && t.Elem().Kind() == reflect.Uint8 && (t.Elem().PkgPath() == "" || format != JSON && format != Lines):
		return Bytes
	case DefinedAs(t, timeType):
		return Time
	case IsDecimal(t):
		return Decimal
	case IsMaybe(t) || format == DB && isSQLNull(t):
		return Maybe
	default:
		return kind
	}
}

// IsMaybe reports whether t is a chain.Maybe.
func IsMaybe(t reflect.Type) bool {
	return strings.HasPrefix(t.Name(), "Maybe[") && strings.HasSuffix(t.PkgPath(), "/thence/chain")
}

// isSQLNull recognises sql.NullString and its kin, which are laid out as a Maybe is.
func isSQLNull(t reflect.Type) bool {
	return t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null")
}

// DefinedAs reports whether t is the struct type base, or is declared as `type t base`.
func DefinedAs(t, base reflect.Type) bool { return t.Kind() == reflect.Struct && t.ConvertibleTo(base) }

// IsDecimal reports whether t is writable.Decimal, or is declared from it.
func IsDecimal(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 1 && t.Field(0).Type == numberType
}

// findMethods lets a type's own methods decide how it is stored.
func (t *Type) findMethods() {
	t.Reads, t.Writes = t.Kind, t.Kind
	if t.Go == timeType || t.Kind == Decimal && t.Go.PkgPath() == t.Go.Field(0).PkgPath {
		return
	}
	if declares[interface{ Absent() bool }](t.Go, "Absent") {
		methods := mem.MethodsOf[interface{ Absent() bool }](t.Go)
		t.absent = func(a mem.Address) bool { return methods.On(a).Absent() }
	}
	t.text = TextCoder(t.Go)
	for _, base := range []reflect.Type{reflect.TypeFor[big.Int](), reflect.TypeFor[netip.Addr]()} {
		// A type that is declared from a standard one has lost its methods.
		if t.text.Append == nil && t.text.Decode == nil && DefinedAs(t.Go, base) {
			t.text = TextCoder(base)
		}
	}
	if t.text.Append != nil {
		t.Writes = Text
	}
	if t.text.Decode != nil {
		t.Reads = Text
	}
	if t.format == JSON && (declares[json.Marshaler](t.Go, "MarshalJSON") || declares[json.MarshalerTo](t.Go, "MarshalJSONTo")) {
		t.Writes = Custom
	}
	if t.format == JSON && (declares[json.Unmarshaler](t.Go, "UnmarshalJSON") || declares[json.UnmarshalerFrom](t.Go, "UnmarshalJSONFrom")) {
		t.Reads = Custom
	}
	if t.format == DB {
		t.findSQLMethods()
	}
}

func (t *Type) findSQLMethods() {
	if isSQLNull(t.Go) {
		valid := t.Go.Field(1).Offset
		t.absent = func(a mem.Address) bool { return !*mem.At[bool](a.Plus(valid)) }
		return
	}
	if declares[driver.Valuer](t.Go, "Value") {
		t.Writes = Custom
	}
	if declares[interface{ Scan(any) error }](t.Go, "Scan") {
		t.Reads = Custom
	}
}

// adoptEmbedded stores a struct that only embeds a time, a decimal or a type with
// methods as it does that field. Beside other fields, a promoted method covers its own field only.
func (t *Type) adoptEmbedded() {
	if t.Go.NumField() != 1 || len(t.Fields) != 1 || !t.Fields[0].Embedded {
		return
	}
	inner := t.Fields[0].Type
	if t.format == DB && isSQLNull(inner.Go) {
		inner = &Type{Reads: Custom, Writes: Custom}
	}
	adoptable := func(k Kind) bool {
		return k == Time || k == Text || k == Custom || k == Decimal && inner.Kind == Decimal
	}
	if t.Writes == Struct && adoptable(inner.Writes) {
		t.Writes, t.text.Append = inner.Writes, inner.text.Append
	}
	if t.Reads == Struct && adoptable(inner.Reads) {
		t.Reads, t.text.Decode = inner.Reads, inner.text.Decode
	}
}

// Stored returns Reads or Writes.
func (t *Type) Stored(reading bool) Kind {
	if reading {
		return t.Reads
	}
	return t.Writes
}

// HasNil reports whether the type's zero value is a nil, or an absent Maybe.
func (t *Type) HasNil() bool {
	return t.Kind == Pointer || t.Kind == Maybe || t.Kind == List || t.Kind == Map || t.Kind == Bytes || t.Go.Kind() == reflect.Interface
}

// ZeroIsAValue reports whether the type's zero is a number, a bool or a time, which would pass for data.
func (t *Type) ZeroIsAValue() bool {
	return t.Reads == Time || t.Reads == Decimal || Bool <= t.Kind && t.Kind <= Complex || t.Kind == Duration || t.Go.PkgPath() == "math/big"
}

// Nullable reports whether a value may be written as null.
func (t *Type) Nullable() bool { return t.absent != nil || t.HasNil() }

// IsNull reports whether the value at a is written as null. A null can be read
// into a type whose zero value is.
func (t *Type) IsNull(a mem.Address) bool {
	switch {
	case t.absent != nil && t.absent(a):
		return true
	case t.Kind == Maybe:
		return t.Elem.IsNull(a)
	case !t.HasNil():
		return false
	}
	// A pointer, a slice, a map and an interface each start with an address, which is nil when they are.
	target := *mem.At[mem.Address](a)
	return target.IsNil() || t.Kind == Pointer && t.Elem.Kind != Pointer && t.Elem.IsNull(target)
}

// SetPresent marks the Maybe at a as having its value, which lies at the same address.
func (t *Type) SetPresent(a mem.Address) { *mem.At[bool](a.Plus(t.Elem.Size)) = true }
