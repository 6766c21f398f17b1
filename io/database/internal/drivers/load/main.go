// Load is the benchmark's job that loads a CSV file into a table of the server in THENCE_POSTGRES.
package main

import (
	"context"
	"database/sql"
	"os"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/thence/thence/chain/job"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/database"
)

type sale struct {
	ID, Customer int64
	Sold         time.Time
	City         string
	Quantity     int32
	Price        int64 `decimal:"12,2"`
	Paid         bool
	Item         string
}

func main() {
	job.Main("IN TABLE", func(ctx context.Context, args []string) error {
		db, err := sql.Open("pgx", os.Getenv("THENCE_POSTGRES"))
		if err != nil {
			return err
		}
		_, err = io.CSVInput[sale](args[0]).Then(database.Output[int64, sale](db, args[1], database.Append)).Execute(ctx)
		return err
	})
}
