package codec

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A TextForm is the working part of writable.TextForm, for one goroutine.
type TextForm struct {
	// KeepCR lets a column hold CR.
	KeepCR  bool
	columns []textColumn
	encoder encoder
}

type textColumn struct {
	schema.Column
	// nested is nil for a scalar.
	nested textWriter
	// free marks a column whose text could hold a separator.
	free bool
}

// textColumns maps a reflect.Type to its []textColumn.
var textColumns sync.Map

// Text returns the text form of a type, or an error that names a field that has none.
func Text(t reflect.Type) (*TextForm, error) {
	if cached, ok := textColumns.Load(t); ok {
		return &TextForm{columns: cached.([]textColumn)}, nil
	}
	flat, err := schema.Of(t, schema.Lines).Columns(false)
	c := textCompiler{root: t, writers: map[*schema.Type]*textWriter{}, err: err}
	columns := lo.Map(flat, func(column schema.Column, _ int) textColumn {
		if kind := column.Writes; kind.IsScalar() {
			return textColumn{Column: column, free: kind == schema.String || kind == schema.Bytes || kind == schema.Text}
		}
		return textColumn{Column: column, nested: c.nested(column.Type, strings.TrimPrefix(column.Path, t.String()))}
	})
	if c.err != nil {
		return nil, c.err
	}
	textColumns.Store(t, columns)
	return &TextForm{columns: columns}, nil
}

// Columns names the columns.
func (f *TextForm) Columns() []string {
	return lo.Map(f.columns, func(c textColumn, _ int) string { return c.Name })
}

// Append adds the columns of the value at a to dst. On an error it returns dst as it was.
func (f *TextForm) Append(dst []byte, a mem.Address, last bool) (out []byte, err error) {
	out = dst
	for i := range f.columns {
		c := &f.columns[i]
		if i > 0 {
			out = append(out, '\t')
		}
		var field mem.Address
		present := len(c.Hops) == 0
		if present {
			field = a.Plus(c.Offset)
		} else {
			field, present = c.Locate(a)
		}
		start := len(out)
		switch {
		case !present:
		case c.Writes == schema.String:
			// A copy that has only just been stored is slower to search.
			text := mem.BytesOf(*mem.At[string](field))
			out = append(out, text...)
			if !hasSeparator(text, last && i == len(f.columns)-1, f.KeepCR) {
				continue
			}
		case c.nested == nil:
			out, err = schema.Plain.Append(out, c.Type, field)
		case !c.IsNull(field):
			out, err = c.nested(&f.encoder, out, field, depth{})
		}
		if err != nil {
			return dst, fmt.Errorf("column %s: %w", c.Name, err)
		}
		if c.free && hasSeparator(out[start:], last && i == len(f.columns)-1, f.KeepCR) {
			return dst, fmt.Errorf("column %s holds %.80q: %w", c.Name, out[start:], ErrSeparator)
		}
	}
	return out, nil
}

func hasSeparator(text []byte, endsRow, keepCR bool) bool {
	if len(text) <= vectorFrom && !hasByteBelow(text, '\r'+1) || hasVectorScan && len(text) > vectorFrom && firstBelow(text, '\r'+1) == len(text) {
		return false
	}
	return bytes.IndexByte(text, '\n') >= 0 || !keepCR && bytes.IndexByte(text, '\r') >= 0 ||
		!endsRow && bytes.IndexByte(text, '\t') >= 0
}
