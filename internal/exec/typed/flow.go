package typed

import (
	"cmp"
	"math"
	"reflect"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/clone"
	"github.com/thence/thence/internal/mem/footprint"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/schema/codec"
)

// A Flow is a key type and a value type. It implements plan.Flow.
type Flow struct {
	key, value reflect.Type
	adapt      adapter
}

// An adapter joins functions of the form func(K, V) bool to a key and a value variable:
// in fills the variables and calls f, and out passes them to next.
type adapter func(key, value mem.Address, f func() bool, next any) (in any, out func() bool)

// FlowOf returns the flow of records with these types.
//
//go:noinline
func FlowOf[K, V any]() *Flow {
	return newFlow((*K)(nil), (*V)(nil), func(keyAt, valueAt mem.Address, f func() bool, untyped any) (any, func() bool) {
		key, value := mem.At[K](keyAt), mem.At[V](valueAt)
		next, _ := untyped.(func(K, V) bool)
		return func(k K, v V) bool { *key, *value = k, v; return f() }, func() bool { return next(*key, *value) }
	})
}

//go:noinline
func newFlow(key, value any, adapt adapter) *Flow { return &Flow{pointee(key), pointee(value), adapt} }

// FlowOfNode returns a node's flow.
func FlowOfNode(node *plan.Node) *Flow { return node.Flow.(*Flow) }

// Types implements plan.Flow.
func (f *Flow) Types() (key, value string) { return typeName(f.key), typeName(f.value) }

// Size implements plan.Flow.
func (f *Flow) Size() int64 { return int64(f.key.Size() + f.value.Size()) }

// SameValues reports whether another flow has the same type of value.
func (f *Flow) SameValues(other *Flow) bool { return f.value == other.value }

// Fork implements plan.Flow.
func (f *Flow) Fork(goOn func(branch int) bool, next []any, atShed func(func())) any {
	r := f.NewRecord()
	branches := lo.Map(next, func(branch any, _ int) func() bool { return r.Out(branch) })
	atShed(r.Clear)
	return r.In(func() bool {
		for i, branch := range branches {
			if !branch() || !goOn(i) {
				return false
			}
		}
		return len(branches) > 0 || goOn(0)
	})
}

// Tap implements plan.Flow.
func (f *Flow) Tap(count *int64, next any, atShed func(func())) any {
	r := f.NewRecord()
	pass := r.Out(next)
	atShed(r.Clear)
	return r.In(func() bool { *count++; return pass() })
}

// Check returns why the key and the value cannot both be stored as values, or nil.
func (f *Flow) Check() error {
	_, keyErr := codec.Value(f.key)
	_, valueErr := codec.Value(f.value)
	return cmp.Or(keyErr, valueErr)
}

// KeyText returns the text of a key that a shuffle holds.
func (f *Flow) KeyText(encoded []byte) string {
	key := f.NewRecord().Key
	// It was decoded once before. At worst the text is that of a zero key.
	_ = exec.Guard(plan.Label{}, func() error { _, err := key.decodeKey(encoded); return err })
	return key.Text()
}

// A Record is a cell for a key and one for a value.
type Record struct {
	Key, Value *Cell
	adapt      adapter
}

// NewRecord returns a record for one goroutine.
func (f *Flow) NewRecord() *Record {
	return &Record{NewCell(reflect.New(f.key).Interface()), NewCell(reflect.New(f.value).Interface()), f.adapt}
}

// Check returns why Append cannot be used, or nil.
func (r *Record) Check() error {
	return (&Flow{key: r.Key.variable.Type(), value: r.Value.variable.Type()}).Check()
}

// In returns a func(K, V) bool that fills the cells and calls f.
func (r *Record) In(f func() bool) any {
	in, _ := r.adapt(r.Key.address, r.Value.address, f, nil)
	return in
}

// Out returns a function that passes the cells to next, a func(K, V) bool.
func (r *Record) Out(next any) func() bool {
	_, out := r.adapt(r.Key.address, r.Value.address, nil, next)
	return out
}

// AppendPair adds the record to a slice of structs whose two fields are a key and a value.
func (r *Record) AppendPair(pairs reflect.Value) {
	n := pairs.Len()
	pairs.Grow(1)
	pairs.SetLen(n + 1)
	pair := pairs.Index(n)
	pair.Field(0).Set(r.Key.variable)
	pair.Field(1).Set(r.Value.variable)
}

// Append adds the record to dst exactly: its value, then its key.
func (r *Record) Append(dst []byte) ([]byte, error) {
	dst, err := r.Value.appendValue(dst)
	if err != nil {
		return dst, err
	}
	return r.Key.appendValue(dst)
}

// Decode reads what Append added from the front of src, and returns what follows it.
func (r *Record) Decode(src []byte) (rest []byte, err error) {
	n, err := r.Value.decodeValue(src)
	if err != nil {
		return nil, err
	}
	m, err := r.Key.decodeValue(src[n:])
	return src[n+m:], err
}

// Detacher returns a function that makes the record one that can be kept, whatever its maker
// refills, and that keeps no input block alive. It returns the record's size in bytes.
func (r *Record) Detacher() func() int {
	key, value, cloner := r.Key.variable, r.Value.variable, &clone.Cloner{Text: true}
	size := int(key.Type().Size() + value.Type().Size())
	if !footprint.Indirect(key.Type()) && !footprint.Indirect(value.Type()) {
		return func() int { return size }
	}
	return func() int { return size + cloner.Detach(key) + cloner.Detach(value) }
}

// Footprint returns the record's size in bytes, with all that it refers to. Its type must be one that can be encoded.
func (r *Record) Footprint() int {
	return r.Key.footprint(math.MaxInt32) + r.Value.footprint(math.MaxInt32)
}

// Clear lets go of all that the record points to.
func (r *Record) Clear() {
	r.Key.variable.SetZero()
	r.Value.variable.SetZero()
}

func (r *Record) text() string { return r.Key.Text() + "\t" + r.Value.Text() }

// Guard returns the func(K, V) bool of a sink, which fills the cells, calls f,
// and blames op and the record for its error or panic.
func (r *Record) Guard(w *exec.Worker, op *plan.Op, f func() error) any {
	return r.In(r.guarded(w, op, f))
}

func (r *Record) guarded(w *exec.Worker, op *plan.Op, f func() error) func() bool {
	w.AtShed(op, r.Clear)
	return func() bool {
		returned := false
		defer func() {
			if !returned {
				w.Panicked(op, recover(), r.text())
			}
		}()
		err := f()
		returned = true
		if err != nil {
			return w.FailRecord(op, r.text(), err)
		}
		return w.Live()
	}
}

// Describe returns a record that op was given as text, for a message or a trap.
//
//go:noinline
func Describe(op *plan.Op, key, value any) string {
	r := FlowOfNode(op.In[0].Node).NewRecord()
	if key != nil {
		r.Key.variable.Set(reflect.ValueOf(key))
	}
	if value != nil {
		r.Value.variable.Set(reflect.ValueOf(value))
	}
	return r.text()
}

// A Binder is exec.Impl's Bind.
type Binder = func(w *exec.Worker, op *plan.Op, next any) any

// Node returns a node whose function is made once a worker.
//
//go:noinline
func Node(kind plan.Kind, label plan.Label, flow *Flow, bind Binder, parents ...*plan.Node) *plan.Node {
	return &plan.Node{Kind: kind, Label: label, Flow: flow, Parents: parents, Impl: exec.Impl{Bind: bind}}
}
