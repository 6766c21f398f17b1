package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/schema"
)

// A table is what the database says of the one that is loaded.
type table struct {
	dialect dialect
	// name is quoted.
	name string
	// columns are in the order of the fields that fill them.
	columns []column
}

type column struct {
	name string
	// typeName is the driver's, in capitals.
	typeName string
	// check, if set, refuses a value that the column would take and change. Its error reads on from the value.
	check func(cell) error
}

var namePart = regexp.MustCompile(`(?s)^(?:"((?:[^"]|"")+)"|([^.]+))(?:\.(.+)|$)`)

// splitName cuts a table's name at its dots, but for those of a part in double quotes.
func splitName(name string) (parts []string, _ error) {
	for rest := name; rest != "" || parts == nil; {
		match := namePart.FindStringSubmatch(rest)
		if match == nil || strings.ContainsRune(name, 0) {
			return nil, errors.New(`the table's name must be as in orders, sales.orders or "v1.2".orders`)
		}
		parts, rest = append(parts, strings.ReplaceAll(match[1], `""`, `"`)+match[2]), match[3]
	}
	return parts, nil
}

// findTable matches the fields with a table's columns.
func findTable(ctx context.Context, conn *sql.Conn, to Destination) (*table, error) {
	d, err := dialectOf(ctx, conn)
	if err != nil {
		return nil, err
	}
	name, _ := splitName(to.Name) // It has been checked.
	t := &table{dialect: d, name: strings.Join(lo.Map(name, func(part string, _ int) string { return d.quote(part) }), ".")}
	probe := "SELECT * FROM " + t.name + " WHERE 1 = 0"
	rows, err := conn.QueryContext(ctx, probe)
	if err != nil {
		rows, err = conn.QueryContext(ctx, probe) // A driver that caches statements fails once after the table is altered.
	}
	if err != nil {
		return nil, fmt.Errorf("the table %s must exist, and be readable: %w", t.name, err)
	}
	types, err := rows.ColumnTypes()
	if err := errors.Join(err, rows.Close()); err != nil {
		return nil, err
	}
	found, err := schema.MatchAll(to.Fields.names(), lo.Map(types, func(c *sql.ColumnType, _ int) string { return c.Name() }))
	if err != nil {
		return nil, fmt.Errorf(`%w; name a field's column as in db:"name", or leave it out with db:"-"`, err)
	}
	t.columns = lo.Map(found, func(index, _ int) column {
		c := column{name: types[index].Name(), typeName: strings.ToUpper(types[index].DatabaseTypeName())}
		c.check = checkOf(d, c.typeName, types[index])
		return c
	})
	return t, nil
}

// insertInto starts a statement that fills the columns.
func (t *table) insertInto() string {
	names := lo.Map(t.columns, func(c column, _ int) string { return t.dialect.quote(c.name) })
	return "INSERT INTO " + t.name + " (" + strings.Join(names, ", ") + ") "
}

func (t *table) check(row []cell) error {
	for i := range t.columns {
		if c := &t.columns[i]; c.check != nil && row[i].kind != nullCell {
			if err := c.check(row[i]); err != nil {
				return fmt.Errorf("the column %q (%s): %s %w", c.name, c.typeName, schema.Excerpt(row[i].text), err)
			}
		}
	}
	return nil
}
