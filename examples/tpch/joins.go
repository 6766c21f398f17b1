package main

import (
	"math"
	"strings"
	"time"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

// orderPriority is query 4.
func orderPriority(dir, out string) chain.Job {
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Date     time.Time `parquet:"o_orderdate,date"`
		Priority string    `parquet:"o_orderpriority"`
	}
	type item struct {
		Order     int64     `parquet:"l_orderkey"`
		Committed time.Time `parquet:"l_commitdate,date"`
		Received  time.Time `parquet:"l_receiptdate,date"`
	}
	type row struct {
		Priority string
		Orders   int64
	}
	late := table[item](dir, "lineitem").
		Filter(func(_ int64, l item) bool { return l.Committed.Before(l.Received) }).
		Map(func(_ int64, l item) (int64, int64) { return l.Order, 1 }).
		Combine(task.Add)
	from, to := day(1993, 7, 1), day(1993, 10, 1)
	return write(table[order](dir, "orders").
		Filter(func(_ int64, o order) bool { return within(o.Date, from, to) }).
		Map(func(_ int64, o order) (int64, string) { return o.Key, o.Priority }).
		Join(late, func(_ int64, priority string, _ int64) string { return priority }).
		KeyBy(func(priority string) string { return priority }).
		Aggregate(task.Count).
		Map(func(priority string, n int64) (string, row) { return priority, row{priority, n} }), out)
}

// shippingModes is query 12.
func shippingModes(dir, out string) chain.Job {
	type order struct {
		Key      int64  `parquet:"o_orderkey"`
		Priority string `parquet:"o_orderpriority"`
	}
	type item struct {
		Order     int64     `parquet:"l_orderkey"`
		Mode      string    `parquet:"l_shipmode"`
		Shipped   time.Time `parquet:"l_shipdate,date"`
		Committed time.Time `parquet:"l_commitdate,date"`
		Received  time.Time `parquet:"l_receiptdate,date"`
	}
	type row struct {
		Mode      string
		High, Low int64
	}
	orders := table[order](dir, "orders").Map(func(_ int64, o order) (int64, string) { return o.Key, o.Priority })
	from, to := day(1994, 1, 1), day(1995, 1, 1)
	return write(table[item](dir, "lineitem").
		Filter(func(_ int64, l item) bool {
			return (l.Mode == "MAIL" || l.Mode == "SHIP") && l.Committed.Before(l.Received) && l.Shipped.Before(l.Committed) && within(l.Received, from, to)
		}).
		Map(func(_ int64, l item) (int64, string) { return l.Order, l.Mode }).
		Join(orders, func(_ int64, mode, priority string) row {
			if priority == "1-URGENT" || priority == "2-HIGH" {
				return row{Mode: mode, High: 1}
			}
			return row{Mode: mode, Low: 1}
		}).
		KeyBy(func(r row) string { return r.Mode }).
		Combine(func(a, b row) row { return row{a.Mode, a.High + b.High, a.Low + b.Low} }), out)
}

// promotionEffect is query 14.
func promotionEffect(dir, out string) chain.Job {
	type part struct {
		Key  int64  `parquet:"p_partkey"`
		Type string `parquet:"p_type"`
	}
	type item struct {
		Part     int64     `parquet:"l_partkey"`
		Price    int64     `parquet:"l_extendedprice,decimal(15,2)"`
		Discount int64     `parquet:"l_discount,decimal(15,2)"`
		Shipped  time.Time `parquet:"l_shipdate,date"`
	}
	type revenue struct{ Promoted, All int64 }
	type row struct {
		Percent int64 `csv:",decimal(5,2)"`
	}
	promoted := table[part](dir, "part").Map(func(_ int64, p part) (int64, bool) { return p.Key, strings.HasPrefix(p.Type, "PROMO") })
	from, to := day(1995, 9, 1), day(1995, 10, 1)
	return write(table[item](dir, "lineitem").
		Filter(func(_ int64, l item) bool { return within(l.Shipped, from, to) }).
		Map(func(_ int64, l item) (int64, int64) { return l.Part, discounted(l.Price, l.Discount) }).
		Join(promoted, func(_, net int64, promoted bool) revenue {
			if promoted {
				return revenue{net, net}
			}
			return revenue{0, net}
		}).
		AggregateAll(task.Both(
			task.On(func(r revenue) int64 { return r.Promoted }, task.Total),
			task.On(func(r revenue) int64 { return r.All }, task.Total))).
		MapValues(func(sums task.Two[int64, int64]) row {
			return row{int64(math.Round(100_00 * float64(sums.First) / float64(sums.Second)))}
		}), out)
}

// nations gives each nation's name by its key.
func nations(dir string) chain.Chain[int64, string] {
	type nation struct {
		Key  int64  `parquet:"n_nationkey"`
		Name string `parquet:"n_name"`
	}
	return table[nation](dir, "nation").Map(func(_ int64, n nation) (int64, string) { return n.Key, n.Name })
}

// productProfit is query 9.
func productProfit(dir, out string) chain.Job {
	type part struct {
		Key  int64  `parquet:"p_partkey"`
		Name string `parquet:"p_name"`
	}
	type supplier struct {
		Key    int64 `parquet:"s_suppkey"`
		Nation int64 `parquet:"s_nationkey"`
	}
	type supply struct {
		Part     int64 `parquet:"ps_partkey"`
		Supplier int64 `parquet:"ps_suppkey"`
		Cost     int64 `parquet:"ps_supplycost,decimal(15,2)"`
	}
	type order struct {
		Key  int64     `parquet:"o_orderkey"`
		Date time.Time `parquet:"o_orderdate,date"`
	}
	type item struct {
		Order    int64 `parquet:"l_orderkey"`
		Part     int64 `parquet:"l_partkey"`
		Supplier int64 `parquet:"l_suppkey"`
		Quantity int64 `parquet:"l_quantity,decimal(15,2)"`
		Price    int64 `parquet:"l_extendedprice,decimal(15,2)"`
		Discount int64 `parquet:"l_discount,decimal(15,2)"`
	}
	type source struct{ Part, Supplier int64 }
	type sale struct{ Order, Supplier, Year, Profit int64 }
	type group struct {
		Nation string
		Year   writable.Desc[int64]
	}
	type row struct {
		Nation string
		Year   int64
		Profit int64 `csv:",decimal(18,4)"`
	}
	green := table[part](dir, "part").
		Filter(func(_ int64, p part) bool { return strings.Contains(p.Name, "green") }).
		Map(func(_ int64, p part) (int64, bool) { return p.Key, true })
	suppliers := table[supplier](dir, "supplier").
		KeyBy(func(s supplier) int64 { return s.Nation }).
		BroadcastJoin(nations(dir), func(_ int64, s supplier, nation string) task.Two[int64, string] {
			return task.Two[int64, string]{First: s.Key, Second: nation}
		}).
		Map(func(_ int64, s task.Two[int64, string]) (int64, string) { return s.First, s.Second })
	costs := table[supply](dir, "partsupp").Map(func(_ int64, s supply) (source, int64) { return source{s.Part, s.Supplier}, s.Cost })
	years := table[order](dir, "orders").Map(func(_ int64, o order) (int64, int64) { return o.Key, int64(o.Date.Year()) })
	return write(table[item](dir, "lineitem").
		KeyBy(func(l item) int64 { return l.Part }).
		BroadcastJoin(green, func(_ int64, l item, _ bool) item { return l }).
		KeyBy(func(l item) source { return source{l.Part, l.Supplier} }).
		Join(costs, func(_ source, l item, cost int64) sale {
			return sale{Order: l.Order, Supplier: l.Supplier, Profit: discounted(l.Price, l.Discount) - cost*l.Quantity}
		}).
		KeyBy(func(s sale) int64 { return s.Order }).
		Join(years, func(_ int64, s sale, year int64) sale { s.Year = year; return s }).
		KeyBy(func(s sale) int64 { return s.Supplier }).
		BroadcastJoin(suppliers, func(_ int64, s sale, nation string) row { return row{nation, s.Year, s.Profit} }).
		KeyBy(func(r row) group { return group{r.Nation, writable.Descending(r.Year)} }).
		Combine(func(a, b row) row { a.Profit += b.Profit; return a }), out)
}
