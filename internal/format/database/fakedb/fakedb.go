// Package fakedb is a database/sql driver for tests that cannot wait for a real one to compile.
// It knows no SQL: it gives set answers to queries, and notes all other statements.
package fakedb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"io"
	"sync"
)

// A Result is the answer to a query. Err, if set, follows the rows.
type Result struct {
	Columns []string
	Rows    [][]driver.Value
	Err     error
}

// A Server is set up before it is opened.
type Server struct {
	// Results are by the text of their queries.
	Results map[string]Result
	// ConnectErr and CommitErr make those fail.
	ConnectErr, CommitErr error

	mu  sync.Mutex
	log []string
}

// Open returns a pool of one connection.
func (s *Server) Open() *sql.DB {
	db := sql.OpenDB(connection{s})
	db.SetMaxOpenConns(1)
	return db
}

// Log returns the statements so far that were no queries, with their arguments.
func (s *Server) Log() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log
}

func (s *Server) note(statement string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, statement)
}

// A connection is also the connector and the transaction.
type connection struct{ *Server }

func (c connection) Connect(context.Context) (driver.Conn, error) { return c, c.ConnectErr }
func (connection) Driver() driver.Driver                          { return nil }
func (connection) Close() error                                   { return nil }
func (c connection) Prepare(text string) (driver.Stmt, error)     { return statement{c, text}, nil }
func (c connection) Begin() (driver.Tx, error)                    { c.note("BEGIN"); return c, nil }
func (c connection) Commit() error                                { c.note("COMMIT"); return c.CommitErr }
func (c connection) Rollback() error                              { c.note("ROLLBACK"); return nil }

type statement struct {
	connection
	text string
}

func (statement) NumInput() int { return -1 }

func (s statement) Exec(args []driver.Value) (driver.Result, error) {
	if len(args) > 0 {
		s.text += fmt.Sprint(" ", args)
	}
	s.note(s.text)
	return driver.ResultNoRows, nil
}

func (s statement) Query([]driver.Value) (driver.Rows, error) {
	result, known := s.Results[s.text]
	if !known {
		return nil, fmt.Errorf("fakedb has no answer to %s", s.text)
	}
	return &rows{result}, nil
}

type rows struct{ left Result }

func (r *rows) Columns() []string { return r.left.Columns }
func (*rows) Close() error        { return nil }

func (r *rows) Next(values []driver.Value) error {
	switch {
	case len(r.left.Rows) > 0:
		copy(values, r.left.Rows[0])
		r.left.Rows = r.left.Rows[1:]
		return nil
	case r.left.Err != nil:
		return r.left.Err
	}
	return io.EOF
}
