package database

import (
	"context"
	"database/sql"
	"fmt"
	"sync"

	"github.com/thence/thence/internal/mem/budget"
)

// A Destination is a table that is to be loaded.
type Destination struct {
	DB       *sql.DB
	Name     string
	Replaces bool
	Fields   Columns
}

// Check does not touch the database.
func (d Destination) Check() error {
	if d.DB == nil {
		return errNilDB
	}
	_, err := splitName(d.Name)
	return err
}

// A Load is one execution's rows for a table. They wait in a spool until the job has succeeded,
// so that it holds no connection and no lock while it runs.
type Load struct {
	Destination
	*spool
	table *table
	// batchSize is about the most bytes of cells in a statement.
	batchSize int
}

// batchSize keeps a statement far below MySQL's least packet.
const batchSize = 512 << 10

// insert sends the rows. The server works on one batch while the next is made.
func (l *Load) insert(ctx context.Context, tx *sql.Tx) error {
	b, err := newBatch(ctx, tx, l.table)
	if err != nil {
		return err
	}
	s := sender{tx: tx}
	hold := budget.HoldIn(ctx)
	defer hold.Release()
	defer s.unprepare()
	defer s.running.Wait()
	row := make([]cell, len(l.table.columns))
	var sent, added int64
	for size, room := 0, true; ; added++ {
		found, err := l.next(row)
		if err != nil {
			return err
		}
		rowSize := cellHeader * len(row)
		for _, c := range row {
			rowSize += len(c.text)
		}
		if added > sent && (!found || !room || size+rowSize > l.batchSize) {
			if err := s.send(ctx, b, sent+1, added); err != nil {
				return err
			}
			sent, size = added, 0
		}
		if !found {
			return s.wait()
		}
		if err := l.table.check(row); err != nil {
			return fmt.Errorf("row %d: %w", added+1, err)
		}
		// There are two batches, and the driver copies one of them twice.
		if need := budget.OnHeap(4 * int64(max(rowSize, l.batchSize))); need > hold.Size() {
			hold.Force(need)
		}
		size, room = size+rowSize, b.add(row)
	}
}

// A sender runs one statement at a time, in the background.
type sender struct {
	tx *sql.Tx
	// prepared is the last statement, which most batches share.
	prepared  *sql.Stmt
	statement string
	running   sync.WaitGroup
	err       error
}

func (s *sender) send(ctx context.Context, b batch, first, last int64) error {
	statement, args := b.take()
	if err := s.wait(); err != nil {
		return err
	}
	s.running.Go(func() {
		if statement != s.statement {
			s.unprepare()
			s.statement = statement
			s.prepared, s.err = s.tx.PrepareContext(ctx, statement)
		}
		if s.err == nil {
			_, s.err = s.prepared.ExecContext(ctx, args...)
		}
		if s.err != nil {
			s.err = fmt.Errorf("rows %d to %d: %w", first, last, s.err)
		}
	})
	return nil
}

func (s *sender) wait() error {
	s.running.Wait()
	return s.err
}

func (s *sender) unprepare() {
	if s.prepared != nil {
		_ = s.prepared.Close() // If the connection has gone, the commit says so.
	}
}
