package database

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/thence/thence/internal/mem/budget"
)

// A result is the rows of a running query, which has a connection until the last is read. But the job
// may be waiting for another user of the pool, who is waiting for that connection. So if the reader
// stalls while someone waits, the rest of the rows move to a spool, and the connection is given back.
type result struct {
	types    []*sql.ColumnType
	cancel   context.CancelFunc
	watching sync.WaitGroup

	mu   sync.Mutex
	conn *sql.Conn
	rows *sql.Rows
	// asked is set by each call of next.
	asked bool
	rest  *spool
	cells []cell
	// err comes after the rest.
	err error
}

const (
	stallTime      = 20 * time.Millisecond
	spoolBlockSize = 64 << 10
)

func openResult(ctx context.Context, q *Query, tempDir string) (_ *result, err error) {
	// Our own wait counts too, since others may be waiting still.
	waits := q.db.Stats().WaitCount
	r := new(result)
	r.conn, err = connect(ctx, q.db)
	if err != nil {
		return nil, err
	}
	ctx, r.cancel = context.WithCancel(ctx)
	r.rows, err = r.conn.QueryContext(ctx, q.text, q.args...)
	if err == nil {
		r.types, err = r.rows.ColumnTypes()
	}
	if err != nil {
		r.close()
		return nil, err
	}
	r.watching.Go(func() { r.watch(ctx, tempDir, func() bool { return q.db.Stats().WaitCount > waits }) })
	return r, nil
}

// next fills a row, and reports whether there was one.
func (r *result) next(into row) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked = true
	if r.rest == nil && r.err == nil {
		return r.scan(into)
	}
	if r.rest == nil {
		return false, r.err
	}
	found, err := r.rest.next(r.cells)
	if !found {
		return false, errors.Join(err, r.err)
	}
	for i, c := range r.cells {
		into.values[i] = c.value()
	}
	return true, nil
}

func (r *result) scan(into row) (bool, error) {
	if r.rows.Next() {
		err := r.rows.Scan(into.pointers...)
		for i, value := range into.values {
			if bytes, ok := value.([]byte); ok && bytes == nil {
				into.values[i] = []byte{} // It is empty, and not NULL.
			} else if narrow, ok := value.(float32); ok {
				into.values[i] = float64(narrow)
			}
		}
		return true, err
	}
	if r.rows.Err() == nil && r.rows.NextResultSet() {
		return false, errors.New("the query has a second result: give each an input of its own")
	}
	return false, r.rows.Err()
}

func (r *result) watch(ctx context.Context, tempDir string, wanted func() bool) {
	ticker := time.NewTicker(stallTime)
	defer ticker.Stop()
	for done := false; !done; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		r.mu.Lock()
		done, r.asked = !r.asked && wanted(), false
		if done {
			r.err = r.moveToSpool(ctx, tempDir)
			r.release()
		}
		r.mu.Unlock()
	}
}

func (r *result) moveToSpool(ctx context.Context, tempDir string) (err error) {
	r.rest, err = newSpool(ctx, tempDir)
	if err != nil {
		return err
	}
	r.cells = make([]cell, len(r.types))
	hold, row := budget.HoldIn(ctx), newRow(len(r.types))
	defer hold.Release()
	var block []byte
	for more := true; more; {
		more, err = r.scan(row)
		for i := 0; more && err == nil && i < len(row.values); i++ {
			block, err = appendValue(block, row.values[i])
		}
		if err == nil && len(block) > 0 && (len(block) >= spoolBlockSize || !more) {
			hold.Force(budget.OnHeap(int64(cap(block))))
			_, err = r.rest.Write(block)
			block = block[:0]
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// release gives the connection back. The rows have given their error, or are no longer wanted.
func (r *result) release() {
	if r.rows != nil {
		_ = r.rows.Close()
	}
	_ = r.conn.Close()
}

// close cancels first, as a driver may otherwise read all the rows that are left.
func (r *result) close() {
	r.cancel()
	r.watching.Wait()
	r.release()
	if r.rest != nil {
		_ = r.rest.close() // Nothing in it is needed.
	}
}
