package json

import (
	"reflect"

	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// UseFolders lets the columns of a file's folders stand in for the names that a record lacks.
// A map of strings, or of any value, asks for no name, and gets them all if it is open to that.
func (d *Decoder) UseFolders(t *schema.Type, folders hive.Columns, open bool) (err error) {
	if t.Reads == schema.Pointer || t.Reads == schema.Maybe {
		t = t.Elem
	}
	switch {
	case len(folders) == 0:
	case t.Reads == schema.Struct:
		for i := range d.objects[0].members {
			m := &d.objects[0].members[i]
			if folder, found := folders.Find(m.Name); found {
				m.fill, m.unfit = folder.Fill(m.Column)
			}
			if m.unfit != nil {
				m.fill = func(mem.Address) {}
			}
		}
	case open && t.Reads == schema.Map && t.Key.Reads == schema.String && takesText(t.Elem):
		*d.readers[t], err = withEntries(*d.readers[t], t, folders.Beside(nil))
	}
	return err
}

func takesText(t *schema.Type) bool {
	return t.Reads == schema.String || t.Go == reflect.TypeFor[any]() || (t.Reads == schema.Pointer || t.Reads == schema.Maybe) && takesText(t.Elem)
}

// withEntries adds the folders to the outermost map of a record.
func withEntries(read reader, t *schema.Type, folders hive.Columns) (_ reader, err error) {
	keys, fills := make([]reflect.Value, len(folders)), make([]hive.Fill, len(folders))
	for i := 0; i < len(folders) && err == nil; i++ {
		keys[i] = reflect.ValueOf(folders[i].Name).Convert(t.Key.Go)
		fills[i], err = folders[i].Fill(schema.Column{Field: schema.Field{Type: t.Elem}})
	}
	address, inside := mem.New(t.Elem.Go), false
	value := address.Value(t.Elem.Go)
	return func(to mem.Address) error {
		if inside {
			return read(to)
		}
		inside = true
		err := read(to)
		inside = false
		for i, entries := 0, to.Value(t.Go); i < len(keys) && !entries.IsNil(); i++ {
			if !entries.MapIndex(keys[i]).IsValid() {
				value.SetZero()
				fills[i](address)
				entries.SetMapIndex(keys[i], value)
			}
		}
		return err
	}, err
}
