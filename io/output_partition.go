package io

import (
	"bytes"
	"encoding"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/schema/codec"
	"github.com/thence/thence/writable"
)

const (
	// nullPartition is what Hive calls the folder of a null.
	nullPartition = "__HIVE_DEFAULT_PARTITION__"
	// maxFolderName is the longest name that local file systems and HDFS take.
	maxFolderName = 255
)

// A folderNamer appends the name of a record's folder, as in "year=2026/city=Oslo".
// It is for one goroutine.
type folderNamer[K, V any] func(dst []byte, key K, value V) ([]byte, error)

var columnName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN_-]*$`)

// PartitionBy returns an output that sorts records into Hive's column=value
// folders, which Spark and DuckDB read as a column. A second call adds a level
// inside the first. It costs a shuffle, and so there may be thousands of folders.
// Within each, and for the steps that follow, records keep their order.
//
// S is not a struct of columns, and has the text that [writable.Text] gives it,
// escaped as Hive does. Nil is __HIVE_DEFAULT_PARTITION__. So is an empty text,
// unless S can also be nil: then it fails the job, since the two would be confused.
// So does a value that is not UTF-8, or that makes a folder's name longer than
// 255 bytes. The function may be called more than once for a record.
func (o Output[K, V]) PartitionBy[S any](column string, value func(K, V) S) Output[K, V] {
	o.files, o.partition = o.files.withColumn(column, new(S), new([1]S)), writePartitioned[K, V]
	newOuter := o.newNamer
	o.newNamer = func() folderNamer[K, V] {
		held := new([1]S)
		level, _ := newPartitionLevel(column, &held[0], held)
		var outer folderNamer[K, V]
		if newOuter != nil {
			outer = newOuter()
		}
		return func(dst []byte, k K, v V) (_ []byte, err error) {
			if outer != nil {
				dst, err = outer(dst, k, v)
				if err != nil {
					return dst, err
				}
				dst = append(dst, '/')
			}
			held[0] = value(k, v)
			return level.appendName(dst)
		}
	}
	return o
}

func writePartitioned[K, V any](o Output[K, V], records chain.Chain[K, V]) chain.Chain[K, V] {
	return records.Also(records.SortBy(folderKey(o.newNamer)).Write(&typedOutput[K, V]{o.files.applied(),
		func(settings chain.Settings) (func([]byte, K, V) ([]byte, error), error) {
			encode, err := o.encoder(settings)
			return segmentEncoder(o.newNamer(), encode), err
		}}))
}

// withColumn returns a copy with one more level of folders. It takes what newPartitionLevel does.
func (f *fileOutput) withColumn(column string, value, list any) *fileOutput {
	with := lo.FromPtr(f)
	refuse := func(err error) { with.err = errors.Join(with.err, fmt.Errorf("PartitionBy(%q): %w", column, err)) }
	if _, err := newPartitionLevel(column, value, list); err != nil {
		refuse(err)
	}
	if !columnName.MatchString(column) {
		refuse(errors.New("a column's name is a letter or digit, then letters, digits, _ and -"))
	}
	if slices.ContainsFunc(with.columns, func(name string) bool { return strings.EqualFold(name, column) }) {
		refuse(errors.New("the output has that column already"))
	}
	with.columns = append(slices.Clip(with.columns), column)
	return &with
}

// A partitionLevel names the folders of one column after a variable, for one goroutine.
type partitionLevel struct {
	column   string
	value    codec.Address
	canBeNil bool
	// listed is in JSON's notation, which tells nil from "" and can hold line breaks.
	plain, listed   *codec.TextForm
	text, unescaped []byte
}

// newPartitionLevel takes pointers to the variable, and to it as an array of one.
func newPartitionLevel(column string, value, list any) (*partitionLevel, error) {
	plain, address, err := textOf(value)
	if err != nil {
		return nil, err
	}
	t := reflect.TypeOf(value).Elem()
	if !slices.Equal(plain.Columns(), []string{"value"}) {
		return nil, fmt.Errorf("%v is not a single value: call PartitionBy once for each field", t)
	}
	listed, _, err := textOf(list)
	return &partitionLevel{column: column, value: address, canBeNil: canBeNil(t), plain: plain, listed: listed}, err
}

func (p *partitionLevel) appendName(dst []byte) ([]byte, error) {
	out, err := p.appendValue(append(append(dst, p.column...), '='))
	if name := out[len(dst):]; err == nil && len(name) > maxFolderName {
		err = fmt.Errorf("the folder name %.60q... has %d bytes, and %d is the most", name, len(name), maxFolderName)
	}
	if err != nil {
		return dst, fmt.Errorf("PartitionBy(%q): %w", p.column, err)
	}
	return out, nil
}

func (p *partitionLevel) appendValue(dst []byte) (_ []byte, err error) {
	p.text, err = p.plain.Append(p.text[:0], p.value, true)
	text := p.text
	if errors.Is(err, writable.ErrSeparator) || err == nil && len(text) == 0 {
		p.text, err = p.listed.Append(p.text[:0], p.value, true)
		if err != nil {
			return dst, err
		}
		listed := p.text[1 : len(p.text)-1]
		if string(listed) == "null" {
			return append(dst, nullPartition...), nil
		}
		p.unescaped, err = jsontext.AppendUnquote(p.unescaped[:0], listed)
		if err != nil {
			return dst, fmt.Errorf("%.60s is not UTF-8", listed)
		}
		text = p.unescaped
	}
	if err == nil && !utf8.Valid(text) {
		err = fmt.Errorf("%.60q is not UTF-8", text)
	}
	if err != nil {
		return dst, err
	}
	switch {
	case len(text) > 0:
		return appendEscaped(dst, text), nil
	case p.canBeNil:
		return dst, errEmptyOrNil
	}
	return append(dst, nullPartition...), nil
}

var errEmptyOrNil = errors.New("an empty value would share the folder " + nullPartition +
	" with nil: return nil for it if they mean the same, or else a text that is not empty")

// canBeNil reports whether the text form of a type with one column may have a nil.
func canBeNil(t reflect.Type) bool {
	methods := reflect.PointerTo(t)
	if methods.Implements(reflect.TypeFor[interface{ Absent() bool }]()) {
		return true
	}
	if t.Kind() == reflect.Struct {
		return !methods.Implements(reflect.TypeFor[encoding.TextMarshaler]())
	}
	return slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface}, t.Kind())
}

// appendEscaped writes as %XX the bytes that Hive does, and the first byte of
// a text that would otherwise be read as a null.
func appendEscaped(dst, text []byte) []byte {
	const hex = "0123456789ABCDEF"
	likeNull := string(text) == nullPartition || bytes.EqualFold(text, []byte("null"))
	for i, c := range text {
		special := c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", c) >= 0 || i == 0 && likeNull
		if runtime.GOOS == "windows" {
			special = special || strings.IndexByte(" <>|", c) >= 0 || c == '.' && i == len(text)-1
		}
		if special {
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// folderKey returns the sort key that brings a folder's records together.
// A record without a folder sorts first, where the encoder soon reports it.
func folderKey[K, V any](newNamer func() folderNamer[K, V]) func(K, V) string {
	type worker struct {
		name   folderNamer[K, V]
		folder []byte
	}
	workers := sync.Pool{New: func() any { return &worker{name: newNamer()} }}
	return func(key K, value V) string {
		w := workers.Get().(*worker)
		defer workers.Put(w)
		var err error
		w.folder, err = w.name(w.folder[:0], key, value)
		if err != nil {
			return ""
		}
		return string(w.folder)
	}
}
