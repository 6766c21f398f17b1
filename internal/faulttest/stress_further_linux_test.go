//go:build stress

package faulttest

import (
	"context"
	"iter"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

var furtherOperators = []operator{
	{"semi-join", func(c crossing, all []entry) []entry { return tested(all, true) }},
	{"anti-join", func(c crossing, all []entry) []entry { return tested(all, false) }},
	{"as-of-join", func(_ crossing, all []entry) []entry { return byKey(numbered(all)) }},
	{"cache", unchanged},
	{"sorted-cache", totalled},
	{"sample", unchanged},
	{"batch", unchanged},
	{"map-numbered", func(_ crossing, all []entry) []entry { return numbered(all) }},
	{"try-concurrently", unchanged},
	{"pipe", unchanged},
	{"pipe-reduce", func(_ crossing, all []entry) []entry { return byKey(all) }},
	{"from-seq", func(_ crossing, all []entry) []entry { return byKey(all) }},
	{"quantiles", lastOfEach},
	{"sketches", lastOfEach},
	{"resumed-copy", unchanged},
	{"resumed-combine", totalled},
	{"resumed-join", func(c crossing, all []entry) []entry { return byKey(joined(all, c.records, false)) }},
}

func unchanged(_ crossing, all []entry) []entry { return all }

func numbered(all []entry) []entry {
	return lo.Map(all, func(e entry, _ int) entry { return entry{e.key, e.n, e.n + 1} })
}

func tested(all []entry, matched bool) []entry {
	return byKey(lo.Filter(all, func(e entry, _ int) bool { return e.key%2 == 0 == matched }))
}

func lastOfEach(_ crossing, all []entry) []entry {
	return eachGroup(all, func(group []entry) []entry { return group[len(group)-1:] })
}

// applyFurther is [trial.apply] for furtherOperators.
func (c trial[K, L]) applyFurther(ctx context.Context, records chain.Chain[K, record[L]], out string, options []chain.Option) chain.Chain[K, record[L]] {
	keyed := func(r record[L]) (K, record[L]) { return c.load.key(c.key(r.N)), r }
	even := c.made(c.records, 2).Map(func(n int64, r record[L]) (K, record[L]) { return c.load.key(n), r })
	number := func(r record[L]) int64 { return r.N }
	toLine := func(_ K, r record[L]) string { return strconv.FormatInt(r.N, 10) + " " + c.load.text(r.Load) }
	ofLine := func(_ writable.Null, line string) (K, record[L]) {
		n, text, _ := strings.Cut(line, " ")
		return keyed(record[L]{N: lo.Must(strconv.ParseInt(n, 10, 64)), Load: c.load.of(text)})
	}
	cached := func(records chain.Chain[K, record[L]]) chain.Chain[K, record[L]] {
		cached, _, _ := records.Cache(ctx, options...) // The chain has the error too.
		return cached
	}

	switch c.operator.name {
	case "semi-join":
		return records.SemiJoin(even)
	case "anti-join":
		return records.AntiJoin(even)
	case "as-of-join":
		return records.AsOfJoin(records, number, number, func(_ K, v record[L], w chain.Maybe[record[L]]) record[L] {
			return record[L]{v.N, w.Value.N + 1, w.Value.Load}
		})
	case "cache":
		return cached(cached(records))
	case "sorted-cache":
		c.operator.name = "reduce"
		return c.apply(cached(records.SortByKey()), out)
	case "sample":
		return records.Sample(1, 0)
	case "batch":
		return records.Batch(2).FlatMap(func(_ int64, batch []chain.Pair[K, record[L]]) iter.Seq2[K, record[L]] {
			return func(yield func(K, record[L]) bool) {
				for i := 0; i < len(batch) && yield(batch[i].Key, batch[i].Value); i++ {
				}
			}
		})
	case "map-numbered":
		return records.MapNumbered(func(n int64, k K, r record[L]) (K, record[L]) { return k, record[L]{r.N, n, r.Load} })
	case "try-concurrently":
		return records.TryConcurrently(100, func(_ *chain.Context, k K, r record[L], emit func(K, record[L])) error {
			emit(k, r)
			return nil
		})
	case "pipe":
		return records.Pipe(toLine, "cat").Map(ofLine)
	case "pipe-reduce":
		return records.PipeReduce(toLine, "cat").Map(ofLine)
	case "from-seq":
		return chain.FromSeq(func(yield func(K, record[L]) bool) {
			for n := int64(0); n < c.records && yield(keyed(record[L]{N: n, Load: c.load.of(filler(n, c.size(n)))})); n++ {
			}
		}).SortByKey()
	case "quantiles":
		return records.MapValues(func(r record[L]) record[string] { return record[string]{N: r.N, Load: c.load.text(r.Load)} }).
			Aggregate(task.Quantiles[record[string]](1)).
			MapValues(func(last []record[string]) record[L] { return record[L]{N: last[0].N, Load: c.load.of(last[0].Load)} })
	case "sketches":
		return records.Aggregate(task.Fields(
			task.Into(task.Top(1, number), func(r *record[L], top []record[L]) { *r = top[0] }),
			task.Into(task.On(number, task.ApproxCountDistinct[int64]), func(*record[L], int64) {}),
			task.Into(task.On(number, task.ApproxQuantiles[int64](0.5)), func(*record[L], []float64) {})))
	}
	c.operator.name = strings.TrimPrefix(c.operator.name, "resumed-")
	return c.apply(records, out)
}
