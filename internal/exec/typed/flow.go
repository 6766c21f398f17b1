package typed

import (
	"cmp"
	"reflect"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/mem/clone"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/schema/codec"
)

// A Flow is a key type and a value type. It implements plan.Flow.
type Flow struct {
	key, value reflect.Type
	bind       func() adapter
}

// An adapter joins functions of the form func(K, V) bool to a key and a value variable.
type adapter struct {
	key, value any
	in         func(func() bool) any
	out        func(next any) func() bool
}

// FlowOf returns the flow of records with these types.
//
//go:noinline
func FlowOf[K, V any]() *Flow {
	return newFlow(func() adapter {
		key, value := new(K), new(V)
		return adapter{key, value,
			func(f func() bool) any {
				return func(k K, v V) bool { *key, *value = k, v; return f() }
			},
			func(next any) func() bool {
				typedNext := next.(func(K, V) bool)
				return func() bool { return typedNext(*key, *value) }
			},
		}
	})
}

//go:noinline
func newFlow(bind func() adapter) *Flow {
	a := bind()
	return &Flow{reflect.TypeOf(a.key).Elem(), reflect.TypeOf(a.value).Elem(), bind}
}

// FlowOfNode returns a node's flow.
func FlowOfNode(node *plan.Node) *Flow { return node.Flow.(*Flow) }

// Types implements plan.Flow.
func (f *Flow) Types() (key, value string) { return typeName(f.key), typeName(f.value) }

// SameValues reports whether another flow has the same type of value.
func (f *Flow) SameValues(other *Flow) bool { return f.value == other.value }

// Fork implements plan.Flow.
func (f *Flow) Fork(live func() bool, next []any) any {
	r := f.NewRecord()
	branches := lo.Map(next, func(branch any, _ int) func() bool { return r.Out(branch) })
	return r.In(func() bool {
		for _, branch := range branches {
			if !branch() {
				return false
			}
		}
		return live()
	})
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
	// In returns a func(K, V) bool that fills the cells and calls f.
	In func(f func() bool) any
	// Out returns a function that passes the cells to next, a func(K, V) bool.
	Out func(next any) func() bool
}

// NewRecord returns a record for one goroutine.
func (f *Flow) NewRecord() *Record {
	a := f.bind()
	return &Record{NewCell(a.key), NewCell(a.value), a.in, a.out}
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
// refills, and returns its size in bytes. With text, its strings keep no input block alive.
func (r *Record) Detacher(text bool) func() int {
	key, value, cloner := r.Key.variable, r.Value.variable, &clone.Cloner{Text: text}
	size := int(key.Type().Size() + value.Type().Size())
	if !text && !clone.Mutable(key.Type()) && !clone.Mutable(value.Type()) {
		return func() int { return size }
	}
	return func() int { return size + cloner.Detach(key) + cloner.Detach(value) }
}

func (r *Record) text() string { return r.Key.Text() + "\t" + r.Value.Text() }

// Guard returns the func(K, V) bool of a sink, which fills the cells, calls f,
// and blames op and the record for its error or panic.
func (r *Record) Guard(w *exec.Worker, op *plan.Op, f func() error) any {
	return r.In(func() bool {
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
	})
}

// Describe returns a record as text, for a message or a trap.
//
//go:noinline
func Describe[K, V any](k K, v V) string { return describe(&k, &v) }

func describe(key, value any) string {
	return (&Record{Key: NewCell(key), Value: NewCell(value)}).text()
}

// A Binder is exec.Impl's Bind.
type Binder = func(w *exec.Worker, op *plan.Op, next any) any

// Node returns a node whose function is made once a worker.
//
//go:noinline
func Node(kind plan.Kind, label plan.Label, flow *Flow, bind Binder, parents ...*plan.Node) *plan.Node {
	return &plan.Node{Kind: kind, Label: label, Flow: flow, Parents: parents, Impl: exec.Impl{Bind: bind}}
}
