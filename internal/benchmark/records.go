package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"
)

const customers = 2_000_000

var (
	countries = strings.Fields("US DE IN GB BR FR JP CA NL ES IT AU PL SE MX KR TR CH ID NG ZA AR NO DK FI IE PT AT BE CZ")
	towns     = []string{"London", "New York", "São Paulo", "Berlin", "Mumbai", "Paris", "Tokyo", "Toronto", "Madrid", "Sydney", "Zürich", "Lagos", "Oslo", "Seoul", "Mexico City", "Warsaw"}
	qualities = strings.Fields("red blue black white green steel oak cotton leather glass compact heavy folding cordless classic outdoor")
	goods     = strings.Fields("chair lamp kettle table jacket cable drill bottle shelf blanket speaker backpack mirror pan hose monitor")
	agents    = []string{
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.0.0 Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 17_4 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E%d",
		"Mozilla/5.0 (X11; Linux x86_64; rv:109.0) Gecko/20100101 Firefox/%d.0",
		"okhttp/4.%d.0",
	}
	newYear = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
)

// skewed picks one of the choices, the earlier ones more often.
func skewed[T any](r *rand.Rand, choices ...T) T { return choices[zipf(r, len(choices))] }

// request makes a line of a web log, with nested fields, nulls, and now and then an escape.
func request(r *rand.Rand, row []byte, i int) []byte {
	at := newYear.Add(time.Duration(i*40+r.IntN(40)) * time.Millisecond)
	row = fmt.Appendf(row, `{"time":%q,"request_id":"%016x","ip":"%d.%d.%d.%d","method":%q,"path":"/%s/%d",`,
		at.Format("2006-01-02T15:04:05.000Z"), r.Uint64(), 1+r.IntN(222), r.IntN(256), r.IntN(256), r.IntN(256),
		skewed(r, "GET", "GET", "POST", "PUT"), skewed(r, "products", "api/v2/items", "search", "static/img", "cart"), zipf(r, 100_000))
	row = fmt.Appendf(row, `"status":%d,"bytes":%d,"duration_ms":%.2f,"referrer":%s,"user_agent":%q,`,
		skewed(r, 200, 200, 200, 304, 302, 404, 201, 403, 500, 503), 200+zipf(r, 500_000), r.ExpFloat64()*80,
		skewed(r, "null", `"https://www.example.com/"`, `"https://search.example.org/?q=oak+table&page=2"`, `"https://example.net/?q=\"caf\u00e9\""`),
		fmt.Sprintf(skewed(r, agents...), 110+r.IntN(20)))
	return fmt.Appendf(row, `"country":%q,"geo":{"city":"%s","lat":%.4f,"lon":%.4f},"user":{"id":%d,"plan":%q,"verified":%t},"tags":%s,"cached":%t}`,
		skewed(r, countries...), skewed(r, towns...), r.Float64()*120-60, r.Float64()*360-180,
		r.IntN(customers), skewed(r, "free", "pro", "team"), r.IntN(4) > 0, skewed(r, `[]`, `["web"]`, `["mobile","beta"]`), r.IntN(3) == 0)
}

// sale makes a row of CSV. One item in four needs quotes.
func sale(r *rand.Rand, row []byte, i int) []byte {
	if i == 0 {
		row = append(row, "id,customer,sold,city,quantity,price,paid,item\n"...)
	}
	sold := newYear.Add(time.Duration(i*3+r.IntN(600)) * time.Second)
	row = fmt.Appendf(row, "%d,%d,%s,%s,%d,%.2f,%t,", i+1, 1+r.IntN(customers), sold.Format(time.DateTime),
		skewed(r, towns...), 1+zipf(r, 20), 0.5+math.Exp(3+r.NormFloat64()), r.IntN(10) > 0)
	forms := [...]string{`"%s %s, pack of %d"`, `"%s %s, %d"" wide"`, "%s %s %d"}
	return fmt.Appendf(row, forms[min(r.IntN(8), 2)], skewed(r, qualities...), skewed(r, goods...), 1+r.IntN(5000))
}

// customer makes a row of CSV. The IDs are a permutation.
func customer(r *rand.Rand, row []byte, i int) []byte {
	if i == 0 {
		row = append(row, "id,name,region,joined\n"...)
	}
	id := 1 + int64(i)*1_000_003%customers
	return fmt.Appendf(row, "%d,Customer %d,%s-%d,%s", id, id, skewed(r, countries...), 1+r.IntN(9), newYear.AddDate(0, 0, -r.IntN(3650)).Format(time.DateOnly))
}
