package io

import (
	"errors"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/lines"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
	"github.com/thence/thence/internal/schema/codec"
)

// TextOutput writes each record as a line of key<TAB>value, as Hadoop does, in
// the columns that [writable.Text] gives. An empty type is left out with its tab.
//
// Nothing is escaped. So a line break in any column, or a tab in any but the
// last, fails the job with [writable.ErrSeparator]. CSV output can hold those.
func TextOutput[K, V any](path string, options ...Option) Output[K, V] {
	return outputOf[K, V](textOutput(path, options))
}

func textOutput(path string, given []Option) (*fileOutput, formatChooser) {
	gathered, err := gather("TextOutput", anyOutput|plainLines, given)
	return declareOutput(path, nil, gathered, err), func(r schema.Record) (fileFormat, recordEncoder) {
		_, keyErr := codec.Text(r.Key)
		_, valueErr := codec.Text(r.Value)
		return bareFormat{FileType{Kind: "TextOutput"}, errors.Join(keyErr, valueErr)}, func(key, value mem.Address) func([]byte) ([]byte, error) {
			return lines.Encoder(lo.Must(codec.Text(r.Key)), lo.Must(codec.Text(r.Value)), key, value, gathered.keepCR)
		}
	}
}
