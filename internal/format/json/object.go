package json

import (
	"cmp"
	"encoding/json/jsontext"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/format/scan"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// An object reads a struct. It looks up each name once, and then expects the names in the order that they last came.
type object struct {
	*Decoder
	members []member
	index   schema.Index
	// rest takes the names that no member has, if the struct has such a field.
	rest  *member
	names map[string]*name
	full  bool
	// first stands before the first name.
	first name
	// found is a stack, with an entry for each member of each object of this type that is being read.
	found []finding
	// scope names the struct in messages, and least holds the first of the names met, in order.
	scope string
	least []string
}

type member struct {
	schema.Column
	reach func(mem.Address) mem.Address
	read  *reader
	// fill stands in for a name that a record lacks and a folder has, unless that gave an error.
	fill  hive.Fill
	unfit error
	// present and absent are set once an object has had the member, or has lacked it.
	present, absent bool
}

// A name is one that has been met in an object.
type name struct {
	// literal has the quotes and the colon.
	literal string
	// member is the index of the closest one, or -1. Its distance is 1 for the exact name.
	member, distance int
	// next came after it last time, and gap is all that lay between their values.
	next *name
	gap  gap
}

// A gap is a short text that is expected again. Its first 16 bytes are also held as words.
type gap struct {
	text         []byte
	words, masks [2]uint64
}

func (g *gap) set(text string) {
	g.text = append(g.text[:0], text...)
	for i := range g.words {
		g.words[i], g.masks[i] = scan.Word(text, 8*i), 1<<(8*max(len(text)-8*i, 0))-1
	}
}

func (g *gap) isAt(text string, at int) bool {
	if len(g.text) > 16 {
		return strings.HasPrefix(text[at:], mem.StringOf(g.text))
	}
	return (scan.Word(text, at)&g.masks[0]^g.words[0])|(scan.Word(text, at+8)&g.masks[1]^g.words[1]) == 0
}

// A finding is the closest name that a member has had in one object, and what came of reading its value.
type finding struct {
	name *name
	err  error
}

// An object's names may be data, so few are remembered: fewNames, and up to mostNames while the budget has room.
const fewNames, mostNames, longestName, nameCost = 256, 1 << 15, 256, 256

func (d *Decoder) object(t *schema.Type) reader {
	o := &object{Decoder: d, names: map[string]*name{}, scope: t.Go.String()}
	d.objects = append(d.objects, o)
	for _, column := range lo.Must(t.Members("", true)) {
		m := member{Column: column, reach: column.Reacher(), read: d.readerOf(column.Type)}
		if m.Quoted {
			m.read = new(d.compile(m.Type, true))
		}
		if takesTheRest(column) {
			o.rest = &m
		} else {
			o.members = append(o.members, m)
		}
	}
	o.index = schema.NewIndex(lo.Map(o.members, func(m member, _ int) string { return m.Name }))
	// The library reads what is no object by a method that an embedded field lends, if there is one.
	other := d.byLibrary(t)
	if len(t.Fields) == 0 && t.Size > 0 {
		return other
	}
	return func(to mem.Address) error {
		if d.peek() != '{' {
			return other(to)
		}
		return o.read(to)
	}
}

func (o *object) read(to mem.Address) (err error) {
	base, start, rest := len(o.found), o.at, []byte(nil)
	o.found = append(o.found, make([]finding, len(o.members))...)
	for last := o.nameAfter(&o.first); last != nil; last = o.nameAfter(last) {
		if last.member >= 0 {
			o.readMember(to, last, base+last.member)
		} else if value := o.skip(); o.rest != nil {
			rest = append(append(append(rest, ','), last.literal...), value...)
		}
	}
	var lacking *member
	for i, found := range o.found[base:] {
		m := &o.members[i]
		m.present = m.present || found.name != nil
		if found.name == nil && m.fill != nil && base == 0 {
			m.fill(to)
			m.present, err = true, cmp.Or(err, m.unfit)
		} else if found.name == nil && m.isNeeded(to) {
			m.absent = true
			if lacking == nil && m.ZeroIsAValue() {
				lacking = m
			}
		} else if found.err != nil && err == nil {
			err = within(strings.Trim(found.name.literal, `":`), found.err)
		}
	}
	if lacking != nil && err == nil && o.fault == nil {
		err = misfitf("the field %q is missing, and %v cannot show that; the keys found are %s: mend the name, make the field a pointer, or tag it omitzero",
			lacking.Name, lacking.Go, schema.Names(keysOf(o.text[start:o.at])))
	}
	o.found = o.found[:base]
	if rest != nil && o.fault == nil {
		outer := o.scanner
		o.specials = nil
		o.start("{" + string(rest[1:]) + "}")
		err = cmp.Or(err, (*o.rest.read)(o.rest.reach(to)))
		o.scanner = outer
	}
	return err
}

// isNeeded reports whether the member's zero would hide that a record lacks it.
func (m *member) isNeeded(record mem.Address) bool {
	value, present := m.Locate(record)
	isList := m.Kind == schema.List || m.Kind == schema.Map || m.Kind == schema.Bytes
	return present && !m.Omissible() && m.Size > 0 && (isList && m.Reads != schema.Custom || !m.IsNull(value))
}

func keysOf(object string) (keys []string) {
	var s scanner
	s.start(object)
	for more := s.enter('}'); more && len(keys) < format.MostFound; more = s.next('}') {
		key, _ := s.content()
		keys = append(keys, strings.Clone(key))
		s.colon()
		s.skip()
	}
	return keys
}

// Census notes which fields the records have had and lacked, of those that one record may lack.
func (d *Decoder) Census(note func(string)) {
	for _, o := range d.objects {
		for _, m := range o.members {
			if (m.present || m.absent) && !m.ZeroIsAValue() {
				format.NoteField(note, o.scope, m.Name, m.present)
			}
		}
		format.NoteNames(note, o.scope, o.least)
	}
}

// readMember lets the closest name win, in whichever order the names come.
func (o *object) readMember(record mem.Address, n *name, entry int) {
	m, earlier := &o.members[n.member], o.found[entry].name
	to := m.reach(record)
	switch {
	case earlier == nil:
	case n.distance < earlier.distance:
		to.Value(m.Go).SetZero()
	case n.distance == earlier.distance:
		o.found[entry].err = misfitf("%w, also as %s", errTwice, strings.TrimSuffix(n.literal, ":"))
		fallthrough
	default:
		o.skip()
		return
	}
	err := (*m.read)(to)
	o.found[entry] = finding{n, err}
}

// nameAfter goes from the last value, or from the opening brace, to the next value that
// needs a look, and returns its name. It returns nil once the object has ended.
func (o *object) nameAfter(last *name) *name {
	text, at := o.text, o.at
	for last.next != nil && o.depth < maxDepth-mostPassed-2 && last.gap.isAt(text, at) {
		if last == &o.first {
			o.depth++
		}
		at, last = at+len(last.gap.text), last.next
		o.at = at
		if last.member >= 0 || o.rest != nil {
			return last
		}
		at = pass(text, o.specials, at)
		if at < 0 {
			return last
		}
	}
	o.at = at
	if last == &o.first && !o.enter('}') || last != &o.first && !o.next('}') {
		return nil
	}
	literal, _ := o.quoted()
	o.colon()
	o.peek()
	n := o.names[literal]
	if n == nil {
		n = o.lookUp(literal)
		if len(literal) > longestName || !o.remembers() {
			return n
		}
		o.names[n.literal[:len(literal)]] = n
	}
	if o.fault == nil && o.at-at <= 2*longestName {
		last.next = n
		last.gap.set(o.text[at:o.at])
	}
	return n
}

// remembers reports whether there is room for one more name.
func (o *object) remembers() bool {
	if n := len(o.names); n > 0 && n%fewNames == 0 && !o.full {
		o.full = n == mostNames || !o.Room.Try(o.Room.Size()+fewNames*nameCost)
	}
	return !o.full
}

func (o *object) lookUp(literal string) *name {
	n := &name{literal: literal + ":", member: -1}
	text, _ := jsontext.AppendUnquote(nil, literal) // Half a surrogate pair matches no field.
	if at, known := slices.BinarySearch(o.least, string(text)); !known && at < format.MostFound && len(text) <= longestName {
		o.least = lo.Slice(slices.Insert(o.least, at, string(text)), 0, format.MostFound)
	}
	for _, i := range o.index.Near(string(text)) {
		m := &o.members[i]
		distance := schema.Distance(m.Name, string(text))
		if distance == 1 || distance > 1 && !m.CaseStrict && (n.member < 0 || distance < n.distance) {
			n.member, n.distance = i, distance
		}
	}
	return n
}
