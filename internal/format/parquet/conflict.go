package parquet

import (
	"cmp"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/format"
	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/hive"
)

// Conflict says why files of the layout could not be read together with another, by Thence or by other
// tools. Either may hold the partition columns. One of the two may have further columns, but not both.
func (l *Layout) Conflict(file *io.SectionReader, partitionColumns []string) error {
	theirs, err := readFooter(file, file.Size())
	if err != nil {
		return nil //nolint:nilerr // A broken file shows no columns.
	}
	empty, err := l.emptyFooter()
	if err != nil {
		return err
	}
	ours, err := parseSchema(empty.Schema)
	if err != nil {
		return err
	}
	(&metadata{notes: lo.Associate(empty.KeyValueMetadata, func(note format.KeyValue) (string, string) { return note.Key, note.Value })}).noteUnits(ours)
	inFiles := func(root *column) []*column {
		return lo.Reject(root.children, func(c *column, _ int) bool { return hive.Among(c.name, partitionColumns) })
	}
	return membersConflict(inFiles(theirs.root), inFiles(ours))
}

func membersConflict(theirs, ours []*column) error {
	unmatched := lo.KeyBy(theirs, func(c *column) string { return c.name })
	var added *column
	for _, own := range ours {
		other, ok := unmatched[own.name]
		if !ok {
			added = cmp.Or(added, own)
			continue
		}
		delete(unmatched, own.name)
		if err := typeConflict(other, own); err != nil {
			return err
		}
	}
	lacking, ok := lo.Find(theirs, func(c *column) bool { return unmatched[c.name] == c })
	if !ok || added == nil {
		return nil
	}
	return fmt.Errorf("it has the column %q and no %q, and the output the reverse: give the fields the dataset's names, letter for letter, by their tags", lacking.path, added.path)
}

func typeConflict(theirs, ours *column) error {
	agree := theirs.meaning == ours.meaning
	switch theirs.meaning {
	case alwaysNull:
		return nil
	case structs:
		if agree {
			return membersConflict(theirs.children, ours.children)
		}
	case lists, maps:
		if agree {
			return typeConflict(theirs.element, ours.element)
		}
	case timesOfDay: // Other tools take a duration for an integer, whatever its unit.
		agree = agree && theirs.noted && theirs.unit == ours.unit
	case integers, floats: // An integer is read as a duration by the field's tag.
		agree = (agree || theirs.meaning == integers && ours.noted) && theirs.width == ours.width && theirs.unsigned == ours.unsigned
	case decimals:
		agree = agree && theirs.scale == ours.scale
	case timestamps, julianTimestamps: // Each reader converts between units.
		agree = ours.meaning == timestamps && (theirs.unit == day) == (ours.unit == day)
	case uuids:
		agree = agree || ours.meaning == binaries && ours.width == theirs.width
	default:
	}
	if agree {
		return nil
	}
	return fmt.Errorf("its column %q is %s, and the output's %s: give the field the dataset's type", theirs.path, theirs.typeName, ours.typeName)
}
