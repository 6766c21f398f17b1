package io

import (
	"errors"
	"reflect"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/lines"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema/codec"
)

// TextOutput writes each record as a line of key<TAB>value, as Hadoop does, in
// the columns that [writable.Text] gives. An empty type is left out with its tab.
//
// Nothing is escaped. So a line break in any column, or a tab in any but the
// last, fails the job with [writable.ErrSeparator]. CSV output can hold those.
func TextOutput[K, V any](path string, options ...Option) Output[K, V] {
	return outputOf[K, V](textOutput(path, options, reflect.TypeFor[K](), reflect.TypeFor[V]()))
}

func textOutput(path string, given []Option, keyType, valueType reflect.Type) (*fileOutput, encoderBinder) {
	gathered, err := gather("TextOutput", anyOutput|plainLines, given)
	_, keyErr := codec.Text(keyType)
	_, valueErr := codec.Text(valueType)
	files := declareOutput(path, bareFormat{FileType{Kind: "TextOutput"}, errors.Join(keyErr, valueErr)}, gathered, err)
	return files, func(key, value mem.Address) func([]byte) ([]byte, error) {
		return lines.Encoder(lo.Must(codec.Text(keyType)), lo.Must(codec.Text(valueType)), key, value, gathered.keepCR)
	}
}
