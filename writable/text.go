package writable

import (
	"reflect"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema/codec"
)

// A TextForm writes values as tab-separated columns. It is for one goroutine;
// making another is cheap.
//
// A struct is a column for each field, but for those tagged `text:"-"`. A nil
// pointer, and a value whose method Absent() bool reports true, leave their
// columns empty. A slice, an array, a map, or a struct inside itself is one
// column in JSON's notation. An [encoding.TextMarshaler] is its own text.
type TextForm[T any] struct {
	form *codec.TextForm
	held T
}

// Text returns the text form of T, or an error that names a field that has none.
func Text[T any]() (*TextForm[T], error) {
	form, err := codec.Text(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	return &TextForm[T]{form: form}, nil
}

// Columns names the columns: "Name" for a field, "Outer.Name" for a field of a
// nested struct, and "value" for a type that is not split. An empty type has none.
func (f *TextForm[T]) Columns() []string { return f.form.Columns() }

// Append adds the columns of v to dst, joined by tabs. last says that v ends
// its row. A line break in any column, or a tab in any but the row's last, is
// an error that wraps [ErrSeparator]. On an error it returns dst as it was.
func (f *TextForm[T]) Append(dst []byte, v T, last bool) ([]byte, error) {
	f.held = v
	return f.form.Append(dst, mem.AddressOf(&f.held), last)
}
