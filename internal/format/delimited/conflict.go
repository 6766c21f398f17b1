package delimited

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/schema"
)

// HeadConflict says why the output's files could not be read together with one that starts as theirs does.
// Spark goes by position, so but for the partition columns the first lines must agree. Ours starts a file of the output, or is empty.
func (o *Output) HeadConflict(theirs, ours []byte, partitionColumns []string) error {
	found, names := o.firstRow(theirs), o.Names
	if names == nil {
		names = o.firstRow(ours)
	}
	inFiles := func(names []string) []string {
		return lo.Reject(names, func(name string, _ int) bool { return hive.Among(name, partitionColumns) })
	}
	same := slices.Equal(inFiles(found), inFiles(names))
	switch {
	case found == nil || names == nil:
	case !o.NoHeader && !same:
		return fmt.Errorf("its first line has %s, and the output's header %s: write the same columns in the same order, with the dataset's io.Delimiter, and io.NoHeader if it has none",
			schema.Names(found), schema.Names(names))
	case o.NoHeader && same && o.Names != nil:
		return fmt.Errorf("it has the header %s: take io.NoHeader away", schema.Names(found))
	case o.NoHeader && len(found) != len(names):
		return fmt.Errorf("its first row has %d cells, and the output's have %d: write the same columns, with the dataset's io.Delimiter; with io.NoHeader, a field that is a partition column is among them", len(found), len(names))
	}
	return nil
}

// firstRow returns the cells of a text's first line, or nil if the text does not show that whole.
func (o *Output) firstRow(head []byte) []string {
	text := strings.TrimPrefix(string(head), "\ufeff")
	if !strings.ContainsAny(text, "\r\n") {
		return nil
	}
	first, err := o.Dialect.split(nil, MostColumns, text, 0)
	if err != nil && first.next == len(text) {
		return nil
	}
	return lo.Map(first.cells, func(cell Cell, _ int) string { return cell.Text })
}
