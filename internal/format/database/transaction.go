package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
)

// A Transaction is all the loads of one execution. It is for one goroutine at a time.
type Transaction struct {
	loads []*Load
	conn  *sql.Conn
	tx    *sql.Tx
	// end ends the context of tx.
	end context.CancelFunc
}

// Add checks a table against the fields, and returns the writer of its blocks.
func (t *Transaction) Add(ctx context.Context, to Destination, tempDir string, memory int64) (*Load, error) {
	if len(t.loads) > 0 && t.loads[0].DB != to.DB {
		return nil, fmt.Errorf("the job also loads %s, through another *sql.DB, and two commits cannot be all or nothing: "+
			"use one *sql.DB for both, or two executions", t.loads[0].Name)
	}
	conn, err := connect(ctx, to.DB)
	if err != nil {
		return nil, err
	}
	defer conn.Close() //nolint:errcheck // It only goes back to the pool.
	l := &Load{Destination: to, batchSize: int(min(batchSize, memory/16))}
	l.table, err = findTable(ctx, conn, to)
	if err == nil {
		l.spool, err = newSpool(ctx, tempDir)
	}
	if err != nil {
		return nil, err
	}
	t.loads = append(t.loads, l)
	return l, nil
}

// Insert sends one load's rows. The first call begins the transaction, and empties the tables that are replaced.
func (t *Transaction) Insert(ctx context.Context, l *Load) error {
	if t.conn == nil {
		if err := t.begin(ctx); err != nil {
			return err
		}
	}
	return l.insert(ctx, t.tx)
}

func (t *Transaction) begin(ctx context.Context) (err error) {
	t.conn, err = connect(ctx, t.loads[0].DB)
	if err != nil {
		return err
	}
	// Once it has begun, a cancel reaches its statements but not its commit.
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, end)()
	t.end = end
	t.tx, err = t.conn.BeginTx(lasting, nil)
	if err != nil {
		return err
	}
	// Tables are filled in order, so those that refer to others are emptied first.
	for _, l := range slices.Backward(t.loads) {
		if l.Replaces && l.table.dialect == postgres {
			// Otherwise two jobs at once would not delete each other's rows. Readers do not wait.
			_, err = t.tx.ExecContext(ctx, "LOCK TABLE "+l.table.name+" IN SHARE ROW EXCLUSIVE MODE")
		}
		if l.Replaces && err == nil {
			_, err = t.tx.ExecContext(ctx, "DELETE FROM "+l.table.name)
		}
		if err != nil {
			return fmt.Errorf("emptying %s: %w", l.Name, err)
		}
	}
	return nil
}

// Commit does nothing the second time.
func (t *Transaction) Commit(ctx context.Context) error {
	tx := t.tx
	if tx == nil {
		return nil
	}
	t.tx = nil
	err := tx.Commit()
	if err != nil && t.conn.PingContext(ctx) != nil {
		return fmt.Errorf("the connection was lost at the commit, so the database has all of the rows or none; look before you run the job again: %w", err)
	}
	if err != nil {
		// Some drivers leave a transaction open if its commit fails, and the pool would pass it on.
		_, _ = t.conn.ExecContext(ctx, "ROLLBACK")
		return fmt.Errorf("committing: %w", err)
	}
	return nil
}

// Close rolls back what was not committed. It does nothing the second time.
func (t *Transaction) Close() (err error) {
	if t.tx != nil {
		_ = t.tx.Rollback() // If that fails, the connection has gone, and the transaction with it.
	}
	if t.conn != nil {
		t.end()
		_ = t.conn.Close()
	}
	for _, l := range t.loads {
		err = errors.Join(err, l.close())
	}
	*t = Transaction{}
	return err
}
