package database

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"io"
	"reflect"
	"sync"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/format/database"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/internal/schema"
)

// A Mode says what becomes of the rows that a table has.
type Mode int

const (
	// Append keeps them.
	Append Mode = iota + 1
	// Replace deletes them, even if the job has no rows.
	Replace
)

// Output is a step that loads records into a table, and passes them on. The table must exist,
// and have a column for each field; its other columns get their defaults. Its name is taken as it is,
// but that a dot follows a schema's, as in sales.orders. A value that is no struct is the
// column "value", and the key's columns come first where CSV output writes them.
//
// The rows wait in a temporary file until the job has succeeded. Then all of its tables are loaded
// in one transaction, which is committed after its other outputs are published. So they
// must share one *sql.DB. A value that its column would round fails the job.
func Output[K, V any](db *sql.DB, table string, mode Mode) chain.Step[K, V, K, V] {
	return output[K, V]{&destination{table: database.Destination{DB: db, Name: table, Replaces: mode == Replace}, mode: mode}}
}

type output[K, V any] struct{ *destination }

func (o output[K, V]) Apply(records chain.Chain[K, V]) chain.Chain[K, V] {
	return records.Write(output[K, V]{o.of(reflect.TypeFor[K](), reflect.TypeFor[V](), chain.KeyRoleOf(records))})
}

func (o output[K, V]) Encoder(chain.Settings) (func([]byte, K, V) ([]byte, error), error) {
	record := new(chain.Pair[K, V])
	encode := o.table.Fields.Encoder(mem.AddressOf(record).Plus(o.offset))
	return func(block []byte, k K, v V) ([]byte, error) { record.Key, record.Value = k, v; return encode(block) }, nil
}

// A destination is the part of an output that has no type parameters.
type destination struct {
	table database.Destination
	mode  Mode
	// offset is where the row starts in a record.
	offset uintptr
	err    error
}

// of returns the destination for one chain's records.
func (d destination) of(key, value reflect.Type, role chain.KeyRole) *destination {
	row, offset, err := schema.Record{Key: key, Value: value, Position: role == chain.KeyPosition, Grouped: role == chain.KeyGroup}.Row(schema.DB)
	if err == nil {
		d.table.Fields, err = database.Bind(row, false)
	}
	d.offset, d.err = offset, cmp.Or(d.table.Check(), err)
	if d.mode != Append && d.mode != Replace {
		d.err = errors.New("its mode must be database.Append or database.Replace")
	}
	return &d
}

func (d *destination) Describe() (chain.Target, error) {
	return chain.Target{Kind: "DatabaseOutput", Location: d.table.Name, Local: true, Irrevocable: true}, d.err
}

var (
	// transactions maps the account of an execution to its *database.Transaction.
	transactions sync.Map
	// loads maps a commit's staging to its *database.Load.
	loads sync.Map
)

func (d *destination) Begin(ctx context.Context, settings chain.Settings, _ []string) (chain.Commit, error) {
	hold := budget.HoldIn(ctx)
	shared, _ := transactions.Load(hold.Account())
	transaction, _ := shared.(*database.Transaction)
	c := &commit{execution: hold.Account(), staging: rand.Text(), transaction: cmp.Or(transaction, new(database.Transaction))}
	var err error
	c.load, err = c.transaction.Add(ctx, d.table, settings.TempDir, settings.Memory)
	if err != nil {
		return nil, err
	}
	transactions.Store(c.execution, c.transaction)
	loads.Store(c.staging, c.load)
	return c, nil
}

// Create is called once, in the process that called Begin.
func (*destination) Create(_ context.Context, _ chain.Settings, attempt chain.Attempt) (io.WriteCloser, error) {
	load, _ := loads.Load(attempt.Staging)
	return unclosed{load.(*database.Load)}, nil
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// A commit is one table's part in an execution's transaction. It takes effect in Confirm, which is the last step that can fail.
type commit struct {
	execution   *budget.Account
	staging     string
	transaction *database.Transaction
	load        *database.Load
}

func (c *commit) Staging() string { return c.staging }

func (c *commit) Prepare(ctx context.Context, _ []chain.Attempt) error {
	return c.transaction.Insert(ctx, c.load)
}

func (*commit) Publish(context.Context) error { return nil }

func (c *commit) Confirm(ctx context.Context) error { return c.transaction.Commit(ctx) }

func (*commit) Undo(context.Context) error { return nil }

func (c *commit) Close(context.Context) error {
	transactions.Delete(c.execution)
	loads.Delete(c.staging)
	return c.transaction.Close()
}
