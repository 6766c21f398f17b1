package io

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/thence/thence/internal/schema/codec"
	"github.com/thence/thence/writable"
)

// TextOutput writes each record as a line of key<TAB>value, as Hadoop does, in
// the columns that [writable.Text] gives. An empty type is left out with its tab.
//
// Nothing is escaped. So a line break in any column, or a tab in any but the
// last, fails the job with [writable.ErrSeparator]. CSV output can hold those.
func TextOutput[K, V any](path string, options ...Option) Output[K, V] {
	files, bind := textFiles(path, options, new(K), new(V))
	return outputOf[K, V](files, bind)
}

func textFiles(path string, given []Option, key, value any) (*fileOutput, func(key, value any) (func([]byte) ([]byte, error), error)) {
	gathered, err := gather("TextOutput", anyOutput|plainLines, given)
	bind := func(key, value any) (func([]byte) ([]byte, error), error) {
		return bindText(key, value, gathered.keepCR)
	}
	_, refusal := bind(key, value)
	return declareOutput(path, bareFormat{FileType{Kind: "TextOutput"}, refusal}, gathered, err), bind
}

// textOf returns the text form and the address of the variable that pointer points at.
func textOf(pointer any) (*codec.TextForm, codec.Address, error) {
	p := reflect.ValueOf(pointer)
	form, err := codec.Text(p.Type().Elem())
	return form, codec.AddressAt(p.UnsafePointer()), err
}

func bindText(keyPointer, valuePointer any, keepCR bool) (func([]byte) ([]byte, error), error) {
	keys, key, keyErr := textOf(keyPointer)
	values, value, valueErr := textOf(valuePointer)
	if err := errors.Join(keyErr, valueErr); err != nil {
		return nil, err
	}
	keys.KeepCR, values.KeepCR = keepCR, keepCR
	hasKey, hasValue := len(keys.Columns()) > 0, len(values.Columns()) > 0
	return func(block []byte) (row []byte, err error) {
		row = block
		if hasKey {
			row, err = keys.Append(row, key, !hasValue)
			if err != nil {
				return block, unwritable("key", err)
			}
		}
		if hasKey && hasValue {
			row = append(row, '\t')
		}
		if hasValue {
			row, err = values.Append(row, value, true)
			if err != nil {
				return block, unwritable("value", err)
			}
		}
		return append(row, '\n'), nil
	}, nil
}

func unwritable(side string, err error) error {
	if errors.Is(err, writable.ErrSeparator) {
		return fmt.Errorf("in the %s, %w: use io.CSVOutput, which quotes them", side, err)
	}
	return fmt.Errorf("in the %s, %w", side, err)
}
