package codec

import (
	"reflect"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// role is what a type is used as.
type role uint8

const (
	asKey role = iota
	asValue
	asText
)

func (r role) String() string { return [...]string{"a key", "a value", "written as text"}[r] }

// compiled is the outcome of examining a type.
type compiled struct {
	program *program
	exact   bool
	err     error
}

// compiledTypes maps reflect.Type to *compiled, for keys and for values.
var compiledTypes [2]sync.Map

func compile(t reflect.Type, r role) *compiled {
	cached, ok := compiledTypes[r].Load(t)
	if !ok {
		c := compiler{root: t, role: r, programs: map[reflect.Type]*program{}, exact: true}
		root := c.program(t, "")
		for _, p := range c.programs {
			p.minBytes = minBytes(p)
		}
		cached, _ = compiledTypes[r].LoadOrStore(t, &compiled{root, c.exact, c.err})
	}
	return cached.(*compiled)
}

// A compiler builds the programs of one root type. It keeps the first refusal in err.
type compiler struct {
	root     reflect.Type
	role     role
	programs map[reflect.Type]*program
	exact    bool
	err      error
}

// program returns a program with no ops yet when t is reached from within itself.
func (c *compiler) program(t reflect.Type, path string) *program {
	if p, ok := c.programs[t]; ok {
		return p
	}
	p := &program{role: c.role, typ: t}
	c.programs[t] = p
	ops := c.ops(t, 0, path)
	// A value's fields may go in any order, and a link that comes last takes no stack.
	if link, i, ok := lo.FindLastIndexOf(ops, func(o op) bool { return o.pointee == p }); ok && c.role == asValue {
		ops = append(slices.Delete(ops, i, i+1), link)
	}
	p.ops = ops
	return p
}

func (c *compiler) ops(t reflect.Type, offset uintptr, path string) []op {
	if t.Size() == 0 {
		return nil
	}
	whole, reason := c.wholePart(t)
	switch {
	case reason != "":
		if c.err == nil {
			c.err = refusal(c.root, c.role, path, t, reason)
		}
		return nil
	case whole != nil:
		c.exact = c.exact && whole == part(ipAddress{})
		return []op{{offset: offset, part: whole}}
	}
	if m, ok := standardMarshalling(t); ok && c.role == asValue && holdsPrivatePointer(t) {
		fields := &program{role: asValue, typ: t, ops: c.kindOps(t, 0, path)}
		return []op{{offset: offset, part: checked{m, fields}}}
	}
	if flag, ok := presenceFlag(t); ok && c.role == asKey {
		c.exact = false
		return []op{{offset: offset, part: optionalKey{&program{role: asKey, typ: t, ops: c.kindOps(t, 0, path)}, flag, mem.New(t)}}}
	}
	return c.kindOps(t, offset, path)
}

// kindOps takes t apart, whatever methods it has.
func (c *compiler) kindOps(t reflect.Type, offset uintptr, path string) []op {
	switch t.Kind() {
	case reflect.Struct:
		return c.fieldOps(t, offset, path)
	case reflect.Complex64:
		return c.ops(reflect.TypeFor[[2]float32](), offset, path)
	case reflect.Complex128:
		return c.ops(reflect.TypeFor[[2]float64](), offset, path)
	default:
		o := c.singleOp(t, path)
		o.offset = offset
		return []op{o}
	}
}

// wholePart decides whether t is handled as a whole, refused for a reason, or
// (with neither) taken apart by its kind.
func (c *compiler) wholePart(t reflect.Type) (whole part, reason string) {
	own := ownCoder(t, c.role)
	switch standard := standardPart(t, c.role); {
	case own.Complete():
		return own, ""
	case own.Append != nil || own.Decode != nil:
		return nil, "has only one of the methods of writable." + lo.Ternary(c.role == asKey, "KeyCoder", "ValueCoder")
	case c.role == asKey && (ownCoder(t, asValue).Complete() || standard == nil && orderIsHidden(t)):
		return nil, "encodes itself, and its order is not known; make it a writable.KeyCoder, or use a plainer key"
	case standard != nil:
		return standard, ""
	case c.role == asKey && t.Kind() == reflect.Map:
		return nil, "is a map, which has no order"
	}
	if m, ok := standardMarshalling(t); ok && c.role == asValue && uncopyable(t) {
		return m, ""
	}
	if keyedByIdentity(t) {
		return nil, "is a map with pointers in its keys, which could not be looked up in a copy"
	}
	return nil, notData(t)
}

func (c *compiler) fieldOps(t reflect.Type, offset uintptr, path string) (ops []op) {
	for f := range t.Fields() {
		fieldPath := path + "." + f.Name
		if c.role == asKey && schema.IsDescending(f) && f.Type.Size() > 0 {
			ops = append(ops, op{offset: offset + f.Offset, part: descending{c.program(f.Type, fieldPath)}})
		} else {
			ops = append(ops, c.ops(f.Type, offset+f.Offset, fieldPath)...)
		}
	}
	return ops
}

func (c *compiler) singleOp(t reflect.Type, path string) op {
	switch t.Kind() {
	case reflect.Pointer:
		return op{pointee: c.program(t.Elem(), path)}
	case reflect.Map:
		return op{part: valueMap{t, c.program(t.Key(), path+"[key]"), c.program(t.Elem(), path+"[]")}}
	case reflect.Array:
		elem := c.program(t.Elem(), path+"[]")
		if isByte(elem) {
			return op{part: byteArray(t.Len())}
		}
		return op{part: array{elem, t.Len()}}
	case reflect.Slice:
		c.exact = false
		switch elem := c.program(t.Elem(), path+"[]"); {
		case isByte(elem):
			return op{scalar: scalarBytes}
		case c.role == asKey:
			return op{part: keySlice{t, elem}}
		default:
			return op{part: valueSlice{t, elem, loopOf(elem)}}
		}
	default:
		kind := scalarOf(t)
		c.exact = c.exact && kind != scalarFloat32 && kind != scalarFloat64
		return op{scalar: kind}
	}
}

func isByte(p *program) bool {
	return p.typ.Size() == 1 && len(p.ops) == 1 && p.ops[0].scalar == scalarUint8
}

func minBytes(p *program) int {
	return lo.SumBy(p.ops, func(o op) int {
		switch part := o.part.(type) {
		case byteArray:
			return int(part)
		case array:
			return part.length * minBytes(part.elem)
		case descending:
			return minBytes(part.inner)
		default:
			return 1
		}
	})
}
