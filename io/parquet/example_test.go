package parquet_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
)

func ExampleInput() {
	// The file has many more columns, which are not read.
	type Order struct {
		ID    int64
		Cents *int64 `parquet:"small_price,decimal(4,2)"`
		Items []struct{ SKU string }
	}
	orders := lo.Must(parquet.Input[Order]("../../testdata/parquet/types.parquet").Collect(context.Background()))
	for _, order := range orders {
		fmt.Println(order.Value.ID, lo.FromPtr(order.Value.Cents), order.Value.Items)
	}
	// Output:
	// 1 -5 [{a} {b}]
	// 2 0 []
}

func ExampleOutput() {
	dir := lo.Must(os.MkdirTemp("", "example"))
	defer func() { _ = os.RemoveAll(dir) }()
	ctx, out := context.Background(), filepath.Join(dir, "payments")

	type Payment struct {
		Day   time.Time `parquet:"day,date"`
		Cents int64     `parquet:"amount,decimal(12,2)"`
	}
	payment := Payment{Day: time.Date(2024, time.May, 1, 0, 0, 0, 0, time.UTC), Cents: 1250}
	lo.Must(chain.Of(chain.Pair[string, Payment]{Key: "not written", Value: payment}).
		Then(parquet.Output[string, Payment](out)).
		Execute(ctx))

	fmt.Println(parquet.Input[struct{ Amount string }](out).Collect(ctx))
	// Output: [{0 {12.50}}] <nil>
}

func ExampleInput_between() {
	// The struct needs no field for the column, and the bounds are amounts whatever its scale.
	type Order struct{ ID int64 }
	refunds := parquet.Input[Order]("../../testdata/parquet/types.parquet", io.Between("small_price", nil, new(-0.01)))
	fmt.Println(refunds.Collect(context.Background()))
	// Output: [{0 {1}}] <nil>
}
