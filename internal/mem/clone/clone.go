// Package clone copies values of any type in depth, so that a record can be
// kept while the function that yielded it refills its slices, maps and pointers.
package clone

import (
	"reflect"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/footprint"
)

// A Cloner is for one goroutine. Its copies keep their cycles. They share funcs,
// channels, the keys of maps, errors, files and whatever holds a lock.
type Cloner struct {
	// Text has strings copied too, since each may keep an input block alive.
	Text bool

	shapes map[reflect.Type]*shape
	// copies are those of the value in hand that may lead back to themselves.
	copies map[reference]reflect.Value
	// pending are new pointers' targets. A list of any length thus takes no stack.
	pending []reflect.Value
	size    int
}

type reference struct {
	typ     reflect.Type
	address uintptr
	length  int
}

// A shape is what is worked out once for a type.
type shape struct {
	// shared says that there is nothing to copy.
	shared bool
	fields []reflect.StructField
}

func (c *Cloner) shapeOf(t reflect.Type) *shape {
	if known := c.shapes[t]; known != nil {
		return known
	}
	s := &shape{shared: !Mutable(t) && (!c.Text || !footprint.HoldsText(t)) || t.Kind() == reflect.Pointer && hasIdentity(t)}
	if t.Kind() == reflect.Struct {
		s.fields = lo.Reject(fieldsOf(t), func(field reflect.StructField, _ int) bool { return c.shapeOf(field.Type).shared })
	}
	if c.shapes == nil {
		c.shapes, c.copies = map[reflect.Type]*shape{}, map[reference]reflect.Value{}
	}
	c.shapes[t] = s
	return s
}

// Detach replaces all that a variable refers to by copies, and returns their size in bytes.
func (c *Cloner) Detach(variable reflect.Value) int {
	c.size = 0
	c.detach(variable)
	for n := len(c.pending); n > 0; n = len(c.pending) {
		target := c.pending[n-1]
		c.pending[n-1], c.pending = reflect.Value{}, c.pending[:n-1]
		c.detach(target)
	}
	if len(c.copies) > 64 {
		c.copies = map[reference]reflect.Value{} // Clearing takes as long as the map has ever been large.
	}
	clear(c.copies)
	return c.size
}

func (c *Cloner) detach(v reflect.Value) {
	s := c.shapeOf(v.Type())
	if s.shared {
		return
	}
	switch v.Kind() {
	case reflect.String:
		c.size += v.Len()
		v.SetString(strings.Clone(v.String()))
	case reflect.Struct:
		start := mem.AddressAt(v.Addr().UnsafePointer())
		for i := range s.fields {
			c.detach(start.Plus(s.fields[i].Offset).Value(s.fields[i].Type))
		}
	case reflect.Array:
		c.detachElements(v)
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(c.detached(v.Elem()))
		}
	default:
		if !v.IsNil() {
			c.detachReference(v)
		}
	}
}

func (c *Cloner) detachElements(v reflect.Value) {
	for i := range v.Len() {
		c.detach(v.Index(i))
	}
}

// detached returns v, which need not be a variable, with all that it refers to copied or pending.
func (c *Cloner) detached(v reflect.Value) reflect.Value {
	c.size += int(v.Type().Size())
	if c.shapeOf(v.Type()).shared {
		return v
	}
	variable := reflect.New(v.Type()).Elem()
	variable.Set(v)
	c.detach(variable)
	return variable
}

// detachReference copies what a pointer, a slice or a map refers to.
func (c *Cloner) detachReference(v reflect.Value) {
	t := v.Type()
	original, deep := reference{typ: t, address: v.Pointer()}, !c.shapeOf(t.Elem()).shared
	if t.Kind() == reflect.Slice {
		original.length = v.Len()
	}
	if known, ok := c.copies[original]; ok {
		v.Set(known)
		return
	}
	var made reflect.Value
	switch t.Kind() {
	case reflect.Pointer:
		made = reflect.New(t.Elem())
	case reflect.Slice:
		made = reflect.MakeSlice(t, v.Len(), v.Len())
	default:
		made = reflect.MakeMapWithSize(t, v.Len())
	}
	if deep {
		c.copies[original] = made
	}
	switch t.Kind() {
	case reflect.Pointer:
		made.Elem().Set(v.Elem())
		c.size, c.pending = c.size+int(t.Elem().Size()), append(c.pending, made.Elem())
	case reflect.Slice:
		c.size += reflect.Copy(made, v) * int(t.Elem().Size())
		if deep {
			c.detachElements(made)
		}
	default:
		for key, value := range v.Seq2() {
			if key.Kind() == reflect.String {
				key = c.detached(key)
			}
			made.SetMapIndex(key, c.detached(value))
		}
		const header = 256 // with the fewest slots
		c.size += header + v.Len()*int(t.Key().Size()+t.Elem().Size())
	}
	v.Set(made)
}
