package typed

import (
	"bytes"
	"cmp"
	"reflect"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/schema/codec"
	"github.com/thence/thence/internal/shuffle"
)

// An Order derives a sort key from each record.
type Order struct {
	Type reflect.Type
	// Bind returns, for one worker, a func(K, V) bool that derives the key into a variable and returns what then does.
	Bind func(variable any, then func() bool) any
	// Filter returns the Binder of a step that keeps the records for which such a function returns true.
	Filter func(keep any) Binder
}

// appender returns the function that appends the sort key of the record in r.
func (o *Order) appender(out *writer, r *Record) func([]byte) ([]byte, error) {
	key := reflect.New(o.Type).Interface()
	derive, cell := r.Out(o.Bind(key, func() bool { return true })), NewCell(key)
	out.worker.AtShed(out.op, cell.variable.SetZero)
	return func(dst []byte) ([]byte, error) {
		derive()
		return cell.AppendKey(dst)
	}
}

// ByKey returns a Shuffle that sorts parent's records by key. Its values are the encoded V.
func ByKey(label plan.Label, parent *plan.Node) *plan.Node { return byKey(label, parent, nil, false) }

// byKey sorts by key and then by secondary, if that is not nil. With keepKey, the key is stored again, exactly, after the value.
func byKey(label plan.Label, parent *plan.Node, secondary *Order, keepKey bool) *plan.Node {
	node := newShuffle(label, parent, func(w *exec.Worker, op *plan.Op, r *Record) any {
		out := newWriter(w, op, w.SinkMemory())
		var appendSecondary func([]byte) ([]byte, error)
		if secondary != nil {
			appendSecondary = secondary.appender(out, r)
		}
		top := newTop(w, op, out)
		add := r.guarded(w, op, func() (err error) {
			out.key, err = r.Key.AppendKey(out.key[:0])
			groupLen := len(out.key)
			if err == nil && appendSecondary != nil {
				out.key, err = appendSecondary(out.key)
			}
			if err == nil && top != nil && top.excludes(out.key) {
				return nil
			}
			if err == nil {
				out.value, err = r.Value.appendValue(out.value[:0])
			}
			if err == nil && keepKey {
				out.value, err = r.Key.appendValue(out.value)
			}
			if err == nil && top != nil {
				top.add(groupLen, w.Task.Index)
			} else if err == nil {
				out.add(groupLen, w.Task.Index)
			}
			return err
		})
		if secondary == nil && !keepKey && top == nil {
			add = grouping(out, r, add)
		}
		w.AtFinish(op, out.seal)
		return r.In(add)
	})
	flow := FlowOfNode(parent)
	node.ByKey, node.StoresKey = true, keepKey
	node.Err = cmp.Or(CheckKey(flow.key), checkValue(flow.value))
	if keepKey {
		node.Err = cmp.Or(node.Err, checkValue(flow.key))
	}
	if secondary != nil {
		node.Secondary, node.Err = true, cmp.Or(node.Err, CheckKey(secondary.Type))
	}
	return node
}

// SortByKey returns the source that gives parent's records by key and then by
// secondary, if that is not nil. Its parent can be read as a ByKey shuffle.
func SortByKey(label plan.Label, parent *plan.Node, secondary *Order) *plan.Node {
	if !codec.ExactKey(FlowOfNode(parent).key) {
		return inOrder(byKey(label, parent, secondary, true), decodeOriginal, false)
	}
	return inOrder(byKey(label, parent, secondary, false), func(r *Record, stored *shuffle.Record) error {
		_, err := r.Key.decodeKey(stored.Key)
		if err == nil {
			_, err = r.Value.decodeValue(stored.Value)
		}
		return err
	}, false)
}

// SortBy returns the source that gives parent's records in an order.
func SortBy(label plan.Label, parent *plan.Node, order *Order) *plan.Node {
	return inOrder(byOrder(label, parent, order.appender, order, CheckKey(order.Type)), decodeOriginal, false)
}

// Distinct returns the source that gives the first of each set of parent's equal records.
func Distinct(label plan.Label, parent *plan.Node) *plan.Node {
	flow := FlowOfNode(parent)
	if !codec.ExactKey(flow.key) || !codec.ExactKey(flow.value) {
		appender := func(_ *writer, r *Record) func([]byte) ([]byte, error) { return r.appendAsKey }
		return inOrder(byOrder(label, parent, appender, nil, cmp.Or(CheckKey(flow.key), CheckKey(flow.value))), decodeOriginal, true)
	}
	// Equal records are identical, so any of them will do, and most are dropped before the shuffle.
	in := newShuffle(label, parent, func(w *exec.Worker, op *plan.Op, r *Record) any {
		memory, counts := w.SinkMemory(), w.Counts(op)
		out := newWriter(w, op, memory/4)
		set := newKeySet(w, op, out, memory/4*3, false)
		w.AtFinish(op, out.seal)
		var key []byte
		w.ShedBuffers(op, &key)
		return r.Guard(w, op, func() (err error) {
			key, err = r.appendAsKey(key[:0])
			if err == nil {
				counts.Combined++
				set(key, len(key))
			}
			return err
		})
	})
	in.Combines = true
	return inOrder(in, func(r *Record, stored *shuffle.Record) error {
		n, err := r.Key.decodeKey(stored.Key)
		if err == nil {
			_, err = r.Value.decodeKey(stored.Key[n:])
		}
		return err
	}, true)
}

func (r *Record) appendAsKey(dst []byte) ([]byte, error) {
	dst, err := r.Key.AppendKey(dst)
	if err != nil {
		return dst, err
	}
	return r.Value.AppendKey(dst)
}

// byOrder returns a Shuffle that sorts whole records, by an order or by all that they hold.
func byOrder(label plan.Label, parent *plan.Node, appender func(*writer, *Record) func([]byte) ([]byte, error), order *Order, keyErr error) *plan.Node {
	node := newShuffle(label, parent, func(w *exec.Worker, op *plan.Op, r *Record) any {
		out := newWriter(w, op, w.SinkMemory())
		appendKey, top := appender(out, r), newTop(w, op, out)
		w.AtFinish(op, out.seal)
		return top.screen(w, op, order, r.Guard(w, op, func() (err error) {
			out.key, err = appendKey(out.key[:0])
			if err != nil || top != nil && top.excludes(out.key) {
				return err
			}
			out.value, err = r.Append(out.value[:0])
			if err == nil && top != nil {
				top.add(len(out.key), w.Task.Index)
			} else if err == nil {
				out.add(len(out.key), w.Task.Index)
			}
			return err
		}))
	})
	flow := FlowOfNode(parent)
	node.Err = cmp.Or(keyErr, checkValue(flow.key), checkValue(flow.value))
	return node
}

func decodeOriginal(r *Record, stored *shuffle.Record) error {
	_, err := r.Decode(stored.Value)
	return err
}

// inOrder returns the source that passes on a shuffle's records, or only the first of each key.
func inOrder(in *plan.Node, decode func(*Record, *shuffle.Record) error, firstOnly bool) *plan.Node {
	flow := FlowOfNode(in)
	node := Node(plan.Gather, in.Label, flow, func(w *exec.Worker, op *plan.Op, next any) any {
		r := flow.NewRecord()
		pass := r.Out(next)
		var previous []byte
		started := false
		return eachRecord(w, op, func(stored *shuffle.Record) bool {
			if firstOnly {
				if started && bytes.Equal(stored.Key, previous) {
					return true
				}
				previous, started = append(previous[:0], stored.Key...), true
			}
			if err := decode(r, stored); err != nil {
				return w.Fail(op, err)
			}
			return pass()
		})
	}, in)
	node.Sorts, node.Dedupes = !firstOnly, firstOnly
	if in.ByKey || firstOnly {
		node.Keys = plan.Ascending
	}
	return node
}
