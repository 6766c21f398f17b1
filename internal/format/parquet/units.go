package parquet

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/samber/lo"
)

// Parquet has no duration, and no time in seconds. Writers store those as
// plain integers, and note the unit in the file's metadata.

const (
	// durationKey and a column's path make the key of our own note, such as "1ms".
	durationKey = "thence.duration."
	// arrowKey has Arrow's schema: a message of its Message.fbs and Schema.fbs, in base 64.
	arrowKey = "ARROW:schema"
)

func (m *metadata) noteUnits(root *column) {
	if encoded, ok := m.notes[arrowKey]; ok {
		if err := guarded(func() { arrowFields(encoded).noteChildren(root, true) }); err != nil {
			root.eachLeaf((*column).loseUnit)
		}
	}
	root.eachLeaf(func(c *column) {
		if c.meaning != integers {
			return
		}
		if text, ok := m.notes[durationKey+c.path]; ok {
			if unit, err := time.ParseDuration(text); err == nil && unit > 0 {
				c.note(timesOfDay, unit)
			} else {
				c.loseUnit()
			}
		}
	})
}

func (c *column) note(m meaning, unit time.Duration) {
	if c.meaning == integers {
		c.meaning, c.unit, c.noted = m, unit, true
		c.typeName = fmt.Sprintf("%s in units of %v", lo.Ternary(m == timestamps, "a timestamp", "a duration"), unit)
	}
}

func (c *column) loseUnit() {
	if c.meaning == integers {
		c.unitLost, c.typeName = true, c.typeName+", and the file's note of its unit is damaged"
	}
}

// A flat is a place in a FlatBuffer. Its methods panic where the bytes are damaged.
type flat struct {
	data []byte
	at   int64
}

func (p flat) plus(n int64) flat { return flat{p.data, p.at + n} }
func (p flat) short() int64      { return int64(binary.LittleEndian.Uint16(p.data[p.at:])) }
func (p flat) long() int64       { return int64(int32(binary.LittleEndian.Uint32(p.data[p.at:]))) }

// follow goes to the table, vector or string whose offset is at p.
func (p flat) follow() flat { return p.plus(p.long()) }

// slot finds a table's field by its number. One that has its default value is left out.
func (p flat) slot(number int64) (_ flat, present bool) {
	slots := p.plus(-p.long())
	if 4+2*number >= slots.short() {
		return flat{}, false
	}
	offset := slots.plus(4 + 2*number).short()
	return p.plus(offset), offset != 0
}

// child follows a field that must be present.
func (p flat) child(number int64) flat { return lo.Must(p.slot(number)).follow() }

// The numbers of fields, and of the members of the union Type.
const (
	messageHeader, schemaFields                         = 2, 1
	fieldName, fieldTypeKind, fieldType, fieldChildren  = 0, 2, 3, 5
	arrowDate, arrowTime, arrowTimestamp, arrowDuration = 8, 9, 10, 18
)

// arrowFields returns the vector of the schema's fields.
func arrowFields(encoded string) flat {
	message := flat{data: must(base64.StdEncoding.DecodeString(encoded))}
	if binary.LittleEndian.Uint32(message.data) == math.MaxUint32 { // before its length, since Arrow 0.15
		message.at = 4
	}
	return message.plus(4).follow().child(messageHeader).child(schemaFields)
}

// noteChildren pairs a vector of fields with a struct's columns. Fields that do not
// match are another file's, whose metadata a tool has carried over.
func (p flat) noteChildren(c *column, named bool) {
	if p.long() != int64(len(c.children)) {
		return
	}
	for i, child := range c.children {
		if field := p.plus(4 + 4*int64(i)).follow(); !named || field.isCalled(child.name) {
			field.noteField(child, true)
		}
	}
}

func (p flat) isCalled(name string) bool {
	slot, present := p.slot(fieldName)
	if !present {
		return name == ""
	}
	text := slot.follow()
	return string(text.data[text.at+4:][:text.long()]) == name
}

// noteField goes by position in the entries of a map, whose names vary.
func (p flat) noteField(c *column, named bool) {
	children, hasChildren := p.slot(fieldChildren)
	switch {
	case c.meaning == integers:
		p.noteLeaf(c)
	case !hasChildren:
	case c.meaning == structs:
		children.follow().noteChildren(c, named)
	case c.element != nil && children.follow().long() == 1:
		children.follow().plus(4).follow().noteField(c.element, c.meaning != maps)
	}
}

func (p flat) noteLeaf(c *column) {
	unit := func(byDefault int64) int64 {
		if slot, present := p.child(fieldType).slot(0); present {
			return slot.short()
		}
		return byDefault
	}
	units := []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}
	switch kind := lo.Must(p.slot(fieldTypeKind)); kind.data[kind.at] {
	case arrowDate:
		c.note(timestamps, []time.Duration{day, time.Millisecond}[unit(1)])
	case arrowTimestamp:
		c.note(timestamps, units[unit(0)])
	case arrowTime, arrowDuration:
		c.note(timesOfDay, units[unit(1)])
	}
}
