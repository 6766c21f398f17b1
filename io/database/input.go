// Package database reads the rows of a query, and loads tables, through
// database/sql. It links no driver: open the *sql.DB with your own.
//
// Each exported field is a column, named by its db tag or else as the field is.
// The fields of an embedded struct count as the outer one's.
//
//	type Order struct {
//		ID    int64     `db:"order_id"`
//		Note  *string   // may be NULL, as may a chain.Maybe or a sql.NullString
//		Cents int64     `db:"total,decimal(12,2)"` // 12.34 is 1234
//		Day   time.Time `db:",date"`
//		Cache []byte    `db:"-"`
//	}
//
// A type's own Scan and Value are used if it has them, and failing those its text form.
// A value is converted exactly or not at all: nothing is rounded, cut short or replaced by a zero.
package database

import (
	"context"
	"database/sql"
	"reflect"
	"slices"
	"strings"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/format/database"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/plan/printable"
)

// Input streams the rows of a query, each keyed by its number, from 0. The query runs once
// an execution, with args for its placeholders, and needs an ORDER BY if the rows' order matters.
//
// Columns match T's fields in any order and case, and others are ignored. A missing one is an
// error, unless its field is tagged omitempty or omitzero. A T that is no struct reads the only column.
// A row with a value that its field cannot hold exactly is a bad record. Times are read in UTC.
func Input[T any](db *sql.DB, query string, args ...any) chain.Chain[int64, T] {
	return chain.From[int64, T](input[T]{newQuery(db, query, args, reflect.TypeFor[T]())})
}

type input[T any] struct{ *query }

func (in input[T]) Read(ctx context.Context, settings chain.Settings, _ chain.Split, feed *chain.Feed[int64, T]) error {
	value := new(T)
	return in.rows.Read(ctx, settings.TempDir, mem.AddressOf(value), feed, func(number int64) bool { return feed.Emit(number, *value) })
}

// A query is the part of an input that has no type parameter.
type query struct {
	rows  *database.Query
	shown string
	err   error
}

func newQuery(db *sql.DB, text string, args []any, record reflect.Type) *query {
	rows, err := database.NewQuery(db, text, slices.Clone(args), record)
	return &query{rows, printable.Cut(vfs.WithoutPasswords(strings.Join(strings.Fields(text), " ")), 60), err}
}

func (q *query) Describe() (kind, location string, err error) { return "DatabaseInput", q.shown, q.err }

func (q *query) List(ctx context.Context, settings chain.Settings) (chain.Listing, error) {
	return chain.Listing{Splits: []chain.Split{{}}}, q.rows.Check(ctx, settings.Cluster)
}

func (*query) KeyRole() chain.KeyRole { return chain.KeyPosition }

func (*query) Unrepeatable() {}
