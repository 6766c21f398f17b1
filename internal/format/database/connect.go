package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/thence/thence/internal/files/vfs"
)

// misread matches the message of a driver that could not parse its data source name, or has taken a part of
// the password, with the @ after it, for a host or a database. MySQL's 'user'@'host' is neither.
var misread = regexp.MustCompile(`(?i)pars|://|[^']@|@[^']`)

// connect takes a connection for its caller alone. Every statement runs on one of these,
// so this is the only place where a driver reads its data source name, and may quote it.
func connect(ctx context.Context, db *sql.DB) (*sql.Conn, error) {
	conn, err := db.Conn(ctx)
	if err == nil {
		return conn, nil
	}
	if text := err.Error(); misread.MatchString(text) || vfs.WithoutPasswords(text) != text {
		return nil, errors.New("cannot connect, and the driver's message is withheld, as it may quote a password: " +
			"check the form of the data source name, and escape the special characters in it")
	}
	return nil, fmt.Errorf("cannot connect: %w", err)
}

// A dialect is as much as a load must know of a database's SQL.
type dialect int

const (
	// standard has names in double quotes, and ? for parameters.
	standard dialect = iota
	postgres
	sqlite
	mysql
)

// dialectOf asks the server, since a driver may be wrapped in another.
func dialectOf(ctx context.Context, conn *sql.Conn) (dialect, error) {
	var answer string
	answers := func(query string) bool { return conn.QueryRowContext(ctx, query).Scan(&answer) == nil }
	switch {
	case answers("SELECT version()") && strings.HasPrefix(answer, "PostgreSQL"):
		return postgres, nil
	case answers("SELECT sqlite_version()"):
		return sqlite, nil
	case !answers("SELECT @@sql_mode"):
		return standard, nil
	case !strings.Contains(answer, "STRICT_"):
		return mysql, errors.New("without STRICT_ALL_TABLES or STRICT_TRANS_TABLES in its sql_mode, MySQL cuts values to fit their columns: add one")
	}
	return mysql, nil
}

func (d dialect) quote(name string) string {
	mark := `"`
	if d == mysql {
		mark = "`"
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}
