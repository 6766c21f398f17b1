// Package typed is the edge between users' types and the engine's bytes: the
// functions that write records to a shuffle, and read them back.
//
// Go compiles every plain method of chain.Chain, and all the generic code that
// it reaches, for each pair of types that a program mentions. So the generic
// code here is a few small adapters, and the rest works on a [Cell].
package typed

import (
	"fmt"
	"reflect"
	"regexp"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/footprint"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/schema/codec"
)

// A Cell is a variable, of any type, with its codecs. It is for one goroutine.
// Its type must have been checked for each use that is made of it.
type Cell struct {
	variable     reflect.Value
	address      mem.Address
	size         int
	keys, values *codec.Coder
	// Some decoders need a zero value, so the variable is cleared first.
	clears bool
}

// NewCell returns the cell of the variable that pointer points at.
func NewCell(pointer any) *Cell {
	p := reflect.ValueOf(pointer)
	t := p.Type().Elem()
	c := &Cell{variable: p.Elem(), address: mem.AddressAt(p.UnsafePointer()), size: int(t.Size())}
	c.keys, _ = codec.Key(t)
	c.values, _ = codec.Value(t)
	c.clears = c.keys != nil && !c.keys.Overwrites() || c.values != nil && !c.values.Overwrites()
	return c
}

func (c *Cell) pointer() any { return c.variable.Addr().Interface() }

// Address is the variable's.
func (c *Cell) Address() mem.Address { return c.address }

// AppendKey adds the variable to dst as a key.
func (c *Cell) AppendKey(dst []byte) ([]byte, error) { return c.keys.Append(dst, c.address) }

func (c *Cell) appendValue(dst []byte) ([]byte, error) { return c.values.Append(dst, c.address) }

func (c *Cell) decodeKey(src []byte) (int, error) { return c.decode(c.keys, src) }

func (c *Cell) decodeValue(src []byte) (int, error) { return c.decode(c.values, src) }

func (c *Cell) decode(coder *codec.Coder, src []byte) (int, error) {
	c.clear()
	return coder.Decode(src, c.address)
}

// clear readies the variable for a decoder.
func (c *Cell) clear() {
	if c.clears {
		c.variable.SetZero()
	}
}

func (c *Cell) footprint(limit int) int {
	return c.size + footprint.Of(c.variable, limit)
}

// Text returns the variable's text form, or else Go's own, for a message or a trap.
func (c *Cell) Text() string {
	text := fmt.Sprintf("(a %v)", c.variable.Type())
	// The value's own marshalling may be what has just panicked or called runtime.Goexit.
	_ = exec.Guard(plan.Label{}, func() error {
		form, err := codec.Text(c.variable.Type())
		if err != nil {
			return err // Printing it might never end, and addresses mean nothing.
		}
		if b, err := form.Append(nil, c.address, true); err == nil {
			text = string(b)
		} else if _, err := c.appendValue(nil); err == nil {
			text = fmt.Sprintf("%+v", c.variable)
		}
		return nil
	})
	return text
}

// NilTest returns a function that reports whether the variable, as a key, is or holds a nil; or nil if it never can.
func (c *Cell) NilTest() func() bool {
	test := codec.NilTestOf(c.variable.Type())
	if test == nil {
		return nil
	}
	return func() bool { return test(c.address) }
}

// CheckKey returns why a type cannot be a key, or nil.
func CheckKey(t reflect.Type) error {
	_, err := codec.Key(t)
	return err
}

func checkValue(t reflect.Type) error {
	if _, err := codec.Value(t); err != nil {
		return fmt.Errorf("a shuffle stores records as bytes: %w", err)
	}
	return nil
}

// typeName returns a type's name as the user would write it.
func typeName(t reflect.Type) string { return importPath.ReplaceAllString(t.String(), "") }

// importPath matches the folders that reflect spells out in type arguments.
var importPath = regexp.MustCompile(`[\w.\-/]+/`)
