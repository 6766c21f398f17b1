package database

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
)

// An arrayBatch has a parameter for each column: the text of a PostgreSQL array. That spares the
// driver and the server the work of a parameter for each value, and needs no driver's own COPY.
type arrayBatch struct {
	statement string
	arrays    [][]byte
	isBytea   []bool
}

// typesQuery gives each column's type, and whether values can come as an array of it. The
// types have no length, as a cast to one would cut a value short where an assignment fails.
const typesQuery = `SELECT attname, pg_catalog.format_type(atttypid, -1), typarray <> 0 AND typcategory <> 'A' AND typdelim = ','
FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type ON pg_type.oid = atttypid WHERE attrelid = $1::text::regclass AND attnum > 0`

func newArrayBatch(ctx context.Context, tx *sql.Tx, t *table) (batch, error) {
	rows, err := tx.QueryContext(ctx, typesQuery, t.name)
	if err != nil {
		return nil, err
	}
	casts := map[string]string{}
	for err == nil && rows.Next() {
		var name, typeName string
		var hasArray bool
		err = rows.Scan(&name, &typeName, &hasArray)
		casts[name] = lo.Ternary(hasArray, typeName+"[])", "text[])::"+typeName)
	}
	if err := errors.Join(err, rows.Err(), rows.Close()); err != nil {
		return nil, err
	}
	b := &arrayBatch{arrays: make([][]byte, len(t.columns))}
	var selected []string
	for i, c := range t.columns {
		if casts[c.name] == "" {
			return nil, fmt.Errorf("the column %q has gone since the job began", c.name)
		}
		selected, b.isBytea = append(selected, fmt.Sprintf("pg_catalog.unnest($%d::%s", i+1, casts[c.name])), append(b.isBytea, c.typeName == "BYTEA")
	}
	b.statement = t.insertInto() + "SELECT " + strings.Join(selected, ", ")
	return b, nil
}

func (b *arrayBatch) add(row []cell) bool {
	for i, c := range row {
		array := append(b.arrays[i], ',')
		switch {
		case c.kind == nullCell:
			array = append(array, "NULL"...)
		case b.isBytea[i]:
			array = hex.AppendEncode(append(array, `\\x`...), mem.BytesOf(c.text))
		case c.kind == textCell || c.kind == bytesCell:
			array = appendQuoted(array, c.text)
		default:
			array = append(array, c.text...)
		}
		b.arrays[i] = array
	}
	return true
}

func appendQuoted(array []byte, text string) []byte {
	array = append(array, '"')
	start := 0
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\\' {
			array, start = append(append(array, text[start:i]...), '\\'), i
		}
	}
	return append(append(array, text[start:]...), '"')
}

func (b *arrayBatch) take() (statement string, args []any) {
	for i, array := range b.arrays {
		array[0] = '{'
		args, b.arrays[i] = append(args, mem.StringOf(append(array, '}'))), make([]byte, 0, min(len(array)+len(array)/8, batchSize))
	}
	return b.statement, args
}
