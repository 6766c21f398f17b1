package main

import (
	"time"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

// returnedItems is query 10.
func returnedItems(dir, out string) chain.Job {
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Customer int64     `parquet:"o_custkey"`
		Date     time.Time `parquet:"o_orderdate,date"`
	}
	type item struct {
		Order    int64  `parquet:"l_orderkey"`
		Flag     string `parquet:"l_returnflag"`
		Price    int64  `parquet:"l_extendedprice,decimal(15,2)"`
		Discount int64  `parquet:"l_discount,decimal(15,2)"`
	}
	type customer struct {
		Key     int64  `parquet:"c_custkey"`
		Name    string `parquet:"c_name"`
		Balance int64  `parquet:"c_acctbal,decimal(15,2)"`
		Nation  int64  `parquet:"c_nationkey"`
		Address string `parquet:"c_address"`
		Phone   string `parquet:"c_phone"`
		Comment string `parquet:"c_comment"`
	}
	type loss struct{ Customer, Revenue int64 }
	type account struct {
		Customer customer
		Revenue  int64
	}
	type row struct {
		Key                             int64
		Name                            string
		Revenue                         int64 `csv:",decimal(18,4)"`
		Balance                         int64 `csv:",decimal(15,2)"`
		Nation, Address, Phone, Comment string
	}
	type rank struct {
		Revenue writable.Desc[int64]
		Key     int64
	}
	from, to := day(1993, 10, 1), day(1994, 1, 1)
	orders := table[order](dir, "orders").
		Filter(func(_ int64, o order) bool { return within(o.Date, from, to) }).
		Map(func(_ int64, o order) (int64, int64) { return o.Key, o.Customer })
	customers := table[customer](dir, "customer").KeyBy(func(c customer) int64 { return c.Key })
	return write(table[item](dir, "lineitem").
		Filter(func(_ int64, l item) bool { return l.Flag == "R" }).
		Map(func(_ int64, l item) (int64, int64) { return l.Order, discounted(l.Price, l.Discount) }).
		Join(orders, func(_, revenue, customer int64) loss { return loss{customer, revenue} }).
		Map(func(_ int64, l loss) (int64, int64) { return l.Customer, l.Revenue }).
		Combine(task.Add).
		Join(customers, func(_, revenue int64, c customer) account { return account{c, revenue} }).
		KeyBy(func(a account) int64 { return a.Customer.Nation }).
		BroadcastJoin(nations(dir), func(_ int64, a account, nation string) row {
			c := a.Customer
			return row{c.Key, c.Name, a.Revenue, c.Balance, nation, c.Address, c.Phone, c.Comment}
		}).
		SortBy(func(_ int64, r row) rank { return rank{writable.Descending(r.Revenue), r.Key} }).
		Limit(20), out)
}

// largeOrders is query 18.
func largeOrders(dir, out string) chain.Job {
	type item struct {
		Order    int64 `parquet:"l_orderkey"`
		Quantity int64 `parquet:"l_quantity,decimal(15,2)"`
	}
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Customer int64     `parquet:"o_custkey"`
		Date     time.Time `parquet:"o_orderdate,date"`
		Total    int64     `parquet:"o_totalprice,decimal(15,2)"`
	}
	type customer struct {
		Key  int64  `parquet:"c_custkey"`
		Name string `parquet:"c_name"`
	}
	type row struct {
		Name            string
		Customer, Order int64
		Date            time.Time `csv:",date"`
		Total, Quantity int64     `csv:",decimal(15,2)"`
	}
	type rank struct {
		Total writable.Desc[int64]
		Date  time.Time
		Order int64
	}
	orders := table[order](dir, "orders").KeyBy(func(o order) int64 { return o.Key })
	names := table[customer](dir, "customer").Map(func(_ int64, c customer) (int64, string) { return c.Key, c.Name })
	return write(table[item](dir, "lineitem").
		Map(func(_ int64, l item) (int64, int64) { return l.Order, l.Quantity }).
		Combine(task.Add).
		Filter(func(_, quantity int64) bool { return quantity > 300_00 }).
		Join(orders, func(_, quantity int64, o order) row {
			return row{Customer: o.Customer, Order: o.Key, Date: o.Date, Total: o.Total, Quantity: quantity}
		}).
		KeyBy(func(r row) int64 { return r.Customer }).
		Join(names, func(_ int64, r row, name string) row { r.Name = name; return r }).
		SortBy(func(_ int64, r row) rank { return rank{writable.Descending(r.Total), r.Date, r.Order} }).
		Limit(100), out)
}
