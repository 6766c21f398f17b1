package main

import (
	"time"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/task"
)

// pricingSummary is query 1. Past scale 8, its charges outgrow 18 digits and the job fails.
func pricingSummary(dir, out string) chain.Job {
	type item struct {
		Flag     string    `parquet:"l_returnflag"`
		Status   string    `parquet:"l_linestatus"`
		Quantity int64     `parquet:"l_quantity,decimal(15,2)"`
		Price    int64     `parquet:"l_extendedprice,decimal(15,2)"`
		Discount int64     `parquet:"l_discount,decimal(15,2)"`
		Tax      int64     `parquet:"l_tax,decimal(15,2)"`
		Shipped  time.Time `parquet:"l_shipdate,date"`
	}
	type group struct{ Flag, Status string }
	type sums struct{ Quantity, Price, Net, Charge, Discount, Count int64 }
	type row struct {
		Flag, Status                          string
		Quantity, Price                       int64 `csv:",decimal(18,2)"`
		Net                                   int64 `csv:",decimal(18,4)"`
		Charge                                int64 `csv:",decimal(18,6)"`
		MeanQuantity, MeanPrice, MeanDiscount int64 `csv:",decimal(18,2)"`
		Count                                 int64
	}
	last := day(1998, 9, 2)
	return write(table[item](dir, "lineitem").
		Filter(func(_ int64, l item) bool { return !l.Shipped.After(last) }).
		Map(func(_ int64, l item) (group, sums) {
			net := discounted(l.Price, l.Discount)
			return group{l.Flag, l.Status}, sums{l.Quantity, l.Price, net, net * (100 + l.Tax), l.Discount, 1}
		}).
		Combine(func(a, b sums) sums {
			return sums{a.Quantity + b.Quantity, a.Price + b.Price, a.Net + b.Net, task.Add(a.Charge, b.Charge), a.Discount + b.Discount, a.Count + b.Count}
		}).
		Map(func(g group, s sums) (group, row) {
			mean := func(sum int64) int64 { return (sum + s.Count/2) / s.Count }
			return g, row{g.Flag, g.Status, s.Quantity, s.Price, s.Net, s.Charge, mean(s.Quantity), mean(s.Price), mean(s.Discount), s.Count}
		}), out)
}

// revenueChange is query 6.
func revenueChange(dir, out string) chain.Job {
	type item struct {
		Quantity int64     `parquet:"l_quantity,decimal(15,2)"`
		Price    int64     `parquet:"l_extendedprice,decimal(15,2)"`
		Discount int64     `parquet:"l_discount,decimal(15,2)"`
		Shipped  time.Time `parquet:"l_shipdate,date"`
	}
	type row struct {
		Revenue int64 `csv:",decimal(18,4)"`
	}
	from, to := day(1994, 1, 1), day(1995, 1, 1)
	return write(table[item](dir, "lineitem").
		Filter(func(_ int64, l item) bool {
			return within(l.Shipped, from, to) && l.Discount >= 5 && l.Discount <= 7 && l.Quantity < 24_00
		}).
		MapValues(func(l item) int64 { return l.Price * l.Discount }).
		AggregateAll(task.Total).
		MapValues(func(revenue int64) row { return row{revenue} }), out)
}
