package chaintest

import (
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A dumper writes all that a value holds, unexported fields included, and no
// addresses. Values are the same if their dumps are, so NaN equals NaN.
// It owes nothing to package writable, whose codecs it judges.
type dumper struct {
	strings.Builder
	// inside are the references that lead to the value in hand.
	inside map[reference]bool
	// skipsLocked keeps out of structs that hold a lock, which may change by themselves.
	skipsLocked bool
}

type reference struct {
	typ     reflect.Type
	address uintptr
	length  int
}

func dumpValue[T any](v T) string { return dump(reflect.ValueOf(&v).Elem()) }

// dump writes values with a space between them.
func dump(values ...reflect.Value) string {
	d := &dumper{inside: map[reference]bool{}}
	d.list(len(values), " ", func(i int) { d.value(values[i]) })
	return d.String()
}

// dumpSide is dump for a side's value, which may be a live object, or one that finishes building itself on first use.
func dumpSide(value reflect.Value) string {
	d := &dumper{inside: map[reference]bool{}, skipsLocked: true}
	d.value(value)
	return d.String()
}

func (d *dumper) list(n int, separator string, item func(int)) {
	for i := range n {
		if i > 0 {
			d.WriteString(separator)
		}
		item(i)
	}
}

func (d *dumper) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		fmt.Fprintf(&d.Builder, "%q", v.String())
	case reflect.Struct:
		d.structure(v)
	case reflect.Array:
		d.elements(v)
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		if v.IsNil() {
			d.WriteString("nil")
		} else {
			d.referent(v)
		}
	default:
		// Unlike %v, this passes over a String method, which may leave something out.
		fmt.Fprintf(&d.Builder, "%v", plain(v))
	}
}

func plain(v reflect.Value) any {
	switch {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return v.Uint()
	case v.Kind() == reflect.Float32:
		return float32(v.Float())
	case v.CanFloat():
		return v.Float()
	case v.CanComplex():
		return v.Complex()
	}
	return v.Bool()
}

func (d *dumper) referent(v reflect.Value) {
	switch v.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		d.WriteString(v.Kind().String())
		return
	case reflect.Interface:
		fmt.Fprintf(&d.Builder, "%v(", v.Elem().Type())
		d.value(v.Elem())
		d.WriteString(")")
		return
	}
	switch named := v.Interface().(type) {
	case reflect.Type, *time.Location:
		fmt.Fprint(&d.Builder, named)
		return
	}
	here := reference{typ: v.Type(), address: v.Pointer()}
	if v.Kind() == reflect.Slice {
		here.length = v.Len()
	}
	if d.inside[here] {
		d.WriteString("cycle")
		return
	}
	d.inside[here] = true
	defer delete(d.inside, here)
	switch v.Kind() {
	case reflect.Pointer:
		d.WriteString("&")
		d.value(v.Elem())
	case reflect.Slice:
		d.elements(v)
	default:
		d.entries(v)
	}
}

func (d *dumper) elements(v reflect.Value) {
	d.WriteString("[")
	d.list(v.Len(), ", ", func(i int) { d.value(v.Index(i)) })
	d.WriteString("]")
}

func (d *dumper) entries(v reflect.Value) {
	var entries []string
	for key, value := range v.Seq2() {
		entry := &dumper{inside: d.inside, skipsLocked: d.skipsLocked}
		entry.list(2, ": ", func(i int) { entry.value([]reflect.Value{key, value}[i]) })
		entries = append(entries, entry.String())
	}
	slices.Sort(entries)
	fmt.Fprintf(&d.Builder, "map[%s]", strings.Join(entries, ", "))
}

func (d *dumper) structure(v reflect.Value) {
	for field := range v.Type().Fields() {
		if d.skipsLocked && slices.Contains([]string{"sync", "sync/atomic"}, field.Type.PkgPath()) {
			d.WriteString(v.Type().String())
			return
		}
	}
	if !v.CanAddr() {
		addressable := reflect.New(v.Type()).Elem()
		addressable.Set(v)
		v = addressable
	}
	// These types have several layouts for one value.
	switch known := v.Addr().Interface().(type) {
	case *time.Time:
		d.WriteString(known.Format("2006-01-02T15:04:05.999999999Z07:00:00"))
	case *big.Int, *big.Rat:
		fmt.Fprint(&d.Builder, known)
	case *big.Float:
		d.WriteString(known.Text('g', -1))
	default:
		d.WriteString("{")
		d.list(v.NumField(), ", ", func(i int) {
			d.WriteString(v.Type().Field(i).Name + ": ")
			// Going by its address lets an unexported field be read as any other is.
			d.value(reflect.NewAt(v.Field(i).Type(), v.Field(i).Addr().UnsafePointer()).Elem())
		})
		d.WriteString("}")
	}
}

// contrast returns two dumps, cut down to where they begin to differ.
func contrast(a, b string) (string, string) {
	const before, longest = 60, 200
	x, y := []rune(a), []rune(b)
	start := max(firstDifference(x, y)-before, 0)
	excerpt := func(all []rune) string {
		text := string(all[start:min(start+longest, len(all))])
		if start > 0 {
			text = "…" + text
		}
		if start+longest < len(all) {
			text += "…"
		}
		return text
	}
	return excerpt(x), excerpt(y)
}
