package database

import (
	"context"
	"database/sql"
	"strings"

	"github.com/samber/lo"
)

// A batch is the rows of one INSERT.
type batch interface {
	// add copies a row, and reports whether there is room for another.
	add(row []cell) bool
	// take empties the batch.
	take() (statement string, args []any)
}

func newBatch(ctx context.Context, tx *sql.Tx, t *table) (batch, error) {
	if t.dialect == postgres {
		return newArrayBatch(ctx, tx, t)
	}
	// This is the lowest limit of any database, and longer statements are no quicker.
	const mostParameters = 999
	affinities := lo.Map(t.columns, func(c column, _ int) affinity { return affinityOf(c.typeName) })
	return &valuesBatch{table: t, affinities: affinities, most: max(mostParameters/len(t.columns), 1) * len(t.columns)}, nil
}

// A valuesBatch has a parameter for each value.
type valuesBatch struct {
	*table
	affinities []affinity
	args       []any
	most       int
}

func (b *valuesBatch) add(row []cell) bool {
	for i, c := range row {
		switch {
		case b.dialect != sqlite:
		case c.kind == timeCell:
			// SQLite has no times. This is the text of its own functions, which sorts.
			c = cell{textCell, strings.Replace(strings.TrimSuffix(c.text, "Z"), "T", " ", 1)}
		case c.kind == floatCell && b.affinities[i] == textAffinity:
			c.kind = textCell // Its own text has fewer digits.
		}
		b.args = append(b.args, c.value())
	}
	return len(b.args) < b.most
}

func (b *valuesBatch) take() (statement string, args []any) {
	args, b.args = b.args, make([]any, 0, b.most)
	row := "(?" + strings.Repeat(", ?", len(b.columns)-1) + ")"
	return b.insertInto() + "VALUES " + row + strings.Repeat(", "+row, len(args)/len(b.columns)-1), args
}
