package io

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/delimited"
	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// An omission sees to a record's columns that its folder has too. It checks that the folder gives them
// back, and takes them out of a Row or a map. Those of a struct are not in the format's schema.
type omission func() error

// omissions returns those for the chain.Pair at an address, whose value is at the other.
func (f *fileOutput) omissions(folders []*hive.Level, record, value mem.Address) (all []omission) {
	r := f.record
	if r.Partitions == "" {
		return nil
	}
	row, offset, fields := r.InFolders(f.named)
	for level, column := range fields {
		if column != nil {
			field := hive.NewField(row.Go, *column)
			all = append(all, func() error { return field.Check(record.Plus(offset), folders[level].Last()) })
		}
	}
	for _, level := range folders {
		if t := schema.Of(r.Value, f.named); r.Open {
			all = append(all, rowOmission(level, &mem.At[Row](value).row, f.chosenColumns))
		} else if f.named == schema.JSON && t.Writes == schema.Map && t.Key.Writes == schema.String {
			all = append(all, mapOmission(level, t, value))
		}
	}
	return all
}

// rowOmission leaves a row whole if the output's columns were chosen, as the format then picks its cells.
func rowOmission(level *hive.Level, row *delimited.Row, chosen []string) omission {
	var names, others []string
	var cells []delimited.Cell
	at := -1
	if chosen != nil && !hive.Among(level.Last().Name, chosen) {
		return func() error { return nil }
	}
	return func() error {
		folder := level.Last()
		if !delimited.SameNames(names, row.Names) {
			found, err := schema.MatchOne(folder.Name, row.Names)
			if err != nil {
				return err
			}
			names, at, others = row.Names, found, lo.DropByIndex(row.Names, max(found, 0))
		}
		if at < 0 {
			return nil
		}
		if at < len(row.Cells) {
			cell := row.Cells[at]
			if cell.Text != folder.Text && (!cell.Missing || !folder.Null) {
				return folder.Misfit(names[at], hive.Column{Text: cell.Text, Null: cell.Missing})
			}
			cells = slices.Delete(append(cells[:0], row.Cells...), at, at+1)
		}
		if chosen == nil && len(others) > 0 {
			*row = delimited.Row{Names: others, Cells: lo.Ternary(at < len(row.Cells), cells, nil)}
		}
		return nil
	}
}

// mapOmission takes out an entry that would be read back as it is: a reader adds the folder to a
// map as a string, under the column's own spelling. Another entry stays, but must agree with the folder.
func mapOmission(level *hive.Level, t *schema.Type, at mem.Address) omission {
	entries, others := at.Value(t.Go), reflect.MakeMap(t.Go)
	return func() error {
		folder := level.Last()
		others.Clear()
		for key, value := range entries.Seq2() {
			if schema.Distance(folder.Name, key.String()) > 0 {
				held, isText := entryOf(value)
				if !level.Means(held) {
					return folder.Misfit(key.String(), held)
				}
				if isText && key.String() == folder.Name && (!folder.Null || held.Null == t.Elem.Nullable()) {
					continue
				}
			}
			others.SetMapIndex(key, value)
		}
		if 0 < others.Len() && others.Len() < entries.Len() {
			entries.Set(others)
		}
		return nil
	}
}

func entryOf(value reflect.Value) (held hive.Column, isText bool) {
	if value.Kind() == reflect.Interface && !value.IsNil() {
		value = value.Elem()
	}
	t, address := schema.Of(value.Type(), schema.JSON), mem.New(value.Type())
	address.Value(t.Go).Set(value)
	held, _, err := hive.ValueAt(address, t, nil)
	if err != nil {
		held.Text = fmt.Sprint(value)
	}
	return held, t.Writes == schema.String || t.Go == reflect.TypeFor[*string]() || t.Go == reflect.TypeFor[any]()
}
