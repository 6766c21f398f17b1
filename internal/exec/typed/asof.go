package typed

import (
	"bytes"
	"reflect"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/shuffle"
)

// AsOf returns the Gather that pairs each left record with the last right one of its key whose
// time is not later. It reads each side once. barredTime is to times what [Pairing.Barred] is to keys.
func (j Pairing) AsOf(label plan.Label, flow *Flow, inputs [2]*plan.Node, times [2]*Order, barredTime Bar) *plan.Node {
	node := Node(plan.Gather, label, flow, func(w *exec.Worker, op *plan.Op, next any) any {
		left, right, time := j.Inputs[0].NewRecord(), j.Inputs[1].NewRecord().Value, NewCell(reflect.New(times[0].Type).Interface())
		key := left.Key.pointer()
		a := &asOf{
			Groups: NewGroups(w, op, key), left: left.Value, right: right, time: time,
			pair: j.Bind(key, left.Value.pointer(), right.pointer(), next), barredKey: j.Barred(w, op, key), barredTime: barredTime(w, op, time.pointer()),
		}
		return a.Each(a.visit)
	}, byKey(label, inputs[0], times[0], false), byKey(label, inputs[1], times[1], false))
	node.Join = j.Offer(node, [2]func() Merger{})
	node.Join.Probe = nil
	return node
}

type asOf struct {
	*Groups
	left, right, time     *Cell
	pair                  func(hasLeft, hasRight bool) bool
	barredKey, barredTime func() bool
	// latest is the last right value that has been passed, still encoded.
	latest []byte
}

func timeOf(r *shuffle.Record) []byte { return r.Key[r.GroupLen:] }

func (a *asOf) visit() {
	lefts, rights := a.readers[0], a.readers[1]
	matches := a.Match(a.barredKey)
	// The walk counts all of the key's records as unmatched, and those that find a match are taken off here.
	a.matched = false
	// found says that latest is set, used that it has been some record's match, and decoded that it is in its cell.
	moreRights, found, used, decoded := matches, false, false, false
	for more := a.Has(0); more && a.worker.Live(); more = lefts.NextInGroup() {
		left := lefts.Record()
		for ; moreRights && bytes.Compare(timeOf(rights.Record()), timeOf(left)) <= 0 && a.worker.Live(); moreRights = rights.NextInGroup() {
			if a.usable(rights.Record()) {
				a.latest, found, used, decoded = append(a.latest[:0], rights.Record().Value...), true, false, false
			}
		}
		paired := matches && a.usable(left) && found
		if !a.check(rights) || !a.decode(a.left, left.Value) || paired && !decoded && !a.decode(a.right, a.latest) {
			return
		}
		if paired {
			a.counts.Unmatched[0]--
			a.counts.Unmatched[1] -= lo.Ternary[int64](used, 0, 1)
		} else {
			a.right.variable.SetZero()
		}
		used, decoded = used || paired, paired
		if !a.worker.Live() || !a.pair(true, paired) {
			return
		}
	}
}

// usable reports whether a record's time may match.
func (a *asOf) usable(r *shuffle.Record) bool {
	if a.barredTime == nil {
		return true
	}
	if _, err := a.time.decodeKey(timeOf(r)); err != nil {
		return a.worker.FailRecord(a.op, a.key.Text(), err)
	}
	return !a.barredTime()
}

func (a *asOf) decode(value *Cell, encoded []byte) bool {
	_, err := value.decodeValue(encoded)
	return err == nil || a.worker.FailRecord(a.op, a.key.Text(), err)
}
