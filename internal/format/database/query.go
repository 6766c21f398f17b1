package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/schema"
)

// A Query reads rows into values of one type.
type Query struct {
	db       *sql.DB
	text     string
	args     []any
	record   reflect.Type
	columns  Columns
	isStruct bool
}

// NewQuery does not touch the database.
func NewQuery(db *sql.DB, text string, args []any, record reflect.Type) (*Query, error) {
	if db == nil {
		return nil, errNilDB
	}
	columns, err := Bind(schema.Of(record, schema.DB), true)
	isStruct := len(columns) != 1 || columns[0].Path != record.String()
	return &Query{db, text, args, record, columns, isStruct}, err
}

var errNilDB = errors.New("its *sql.DB is nil")

// Check connects, and refuses a database that a cluster's tasks could not share.
func (q *Query) Check(ctx context.Context, cluster bool) error {
	conn, err := connect(ctx, q.db)
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // It only goes back to the pool.
	var file string
	if cluster && conn.QueryRowContext(ctx, "SELECT file FROM pragma_database_list WHERE name = 'main'").Scan(&file) == nil && file == "" {
		return errors.New("a cluster's tasks cannot read a SQLite database in this process's memory: use a file that all machines see")
	}
	return nil
}

// Read runs the query. For each row it fills the record, and calls emit with the row's number.
func (q *Query) Read(ctx context.Context, tempDir string, record mem.Address, feed format.Feed, emit func(number int64) bool) error {
	result, err := openResult(ctx, q, tempDir)
	if err != nil {
		return withoutPasswords(err)
	}
	defer result.close()
	decoder, err := q.columns.decoder(result.types, q.isStruct)
	if err != nil {
		return err
	}
	hold, variable := budget.HoldIn(ctx), record.Value(q.record)
	defer hold.Release()
	feed.File("result", func(number int64) (int64, error) { return number + 1, nil })
	row := newRow(len(result.types))
	for number, more := int64(0), true; more; number++ {
		found, err := result.next(row)
		if err != nil {
			return fmt.Errorf("after %d rows: %w", number, withoutPasswords(err))
		}
		if !found {
			break
		}
		// The driver has a row as it came and as values, and the record has it again.
		size := row.size()
		if need := budget.OnHeap(3 * size); need > hold.Size() {
			if err := hold.Await(ctx, need); err != nil {
				return err
			}
		}
		feed.At(number)
		feed.Advance(size)
		variable.SetZero()
		if err := decoder.decode(record, row.values); err != nil {
			more = feed.Reject(strings.Join(lo.Map(row.values, func(value any, _ int) string { return textOf(value) }), "\t"), err)
		} else {
			more = emit(number)
		}
	}
	return nil
}

// withoutPasswords is for a query's error, which may quote the query's own way to another database.
func withoutPasswords(err error) error {
	if text := vfs.WithoutPasswords(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}

// A row has values that are its own, and pointers to them for Scan.
type row struct{ values, pointers []any }

func newRow(width int) row {
	values := make([]any, width)
	return row{values, lo.Times(width, func(i int) any { return &values[i] })}
}

func (r row) size() (size int64) {
	for _, value := range r.values {
		switch v := value.(type) {
		case string:
			size += int64(len(v))
		case []byte:
			size += int64(len(v))
		default:
			size += 8
		}
	}
	return size
}
