package database_test

import (
	"context"
	"database/sql/driver"
	"fmt"
	"strings"

	"github.com/thence/thence/internal/format/database/fakedb"
	"github.com/thence/thence/io/database"
)

func Example() {
	// A stand-in that shows what it is sent. Yours comes from sql.Open.
	server := &fakedb.Server{Results: map[string]fakedb.Result{
		"SELECT city, price FROM sales WHERE year = ?": {
			Columns: []string{"city", "price"},
			Rows:    [][]driver.Value{{"Oslo", "19.99"}, {"Lima", "5.00"}, {"Oslo", "0.51"}},
		},
		`SELECT * FROM "totals" WHERE 1 = 0`: {Columns: []string{"city", "price"}},
	}}
	db := server.Open()

	type sale struct {
		City  string
		Cents int64 `db:"price,decimal(12,2)"`
	}
	_, err := database.Input[sale](db, "SELECT city, price FROM sales WHERE year = ?", 2025).
		KeyBy(func(s sale) string { return s.City }).
		Combine(func(a, b sale) sale { return sale{a.City, a.Cents + b.Cents} }).
		Then(database.Output[string, sale](db, "totals", database.Replace)).
		Execute(context.Background())

	fmt.Println(strings.Join(server.Log(), "\n"), err)
	// Output:
	// BEGIN
	// DELETE FROM "totals"
	// INSERT INTO "totals" ("city", "price") VALUES (?, ?), (?, ?) [Lima 5.00 Oslo 20.50]
	// COMMIT <nil>
}
