//go:build stress

package faulttest

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

// An entry is a record without its load.
type entry struct{ key, n, sum int64 }

// An operator's reference gives, by sorting in memory, what [trial.apply] must.
type operator struct {
	name      string
	reference func(crossing, []entry) []entry
}

var operators = []operator{
	{"copy", func(_ crossing, all []entry) []entry { return all }},
	{"aggregate", totalled},
	{"combine", totalled},
	{"reduce", totalled},
	{"top-of-each", func(_ crossing, all []entry) []entry {
		return eachGroup(all, func(group []entry) []entry { return reversed(group[max(len(group)-3, 0):]) })
	}},
	{"sort-by-key", func(_ crossing, all []entry) []entry { return byKey(all) }},
	{"sort-values", func(_ crossing, all []entry) []entry { return eachGroup(all, reversed) }},
	{"sort-by", scrambled},
	{"top-n", func(c crossing, all []entry) []entry { return scrambled(c, all)[:c.records/2] }},
	{"distinct", func(_ crossing, all []entry) []entry { return byKey(all) }},
	{"join", func(c crossing, all []entry) []entry { return byKey(joined(all, c.records, false)) }},
	{"swapped-join", func(c crossing, all []entry) []entry { return byKey(joined(all, c.records, false)) }},
	{"left-join", func(c crossing, all []entry) []entry { return byKey(joined(all, c.records, true)) }},
	{"right-join", func(c crossing, all []entry) []entry { return byKey(withUnmatched(c, joined(all, c.records, false))) }},
	{"full-join", func(c crossing, all []entry) []entry { return byKey(withUnmatched(c, joined(all, c.records, true))) }},
	{"cogroup", func(c crossing, all []entry) []entry { return byKey(joined(all, c.records, true)) }},
	{"hash-join", func(c crossing, all []entry) []entry { return totalled(c, joined(all, c.records, true)) }},
	{"filtered-join", func(c crossing, all []entry) []entry { return byKey(joined(all, c.small(), false)) }},
	{"broadcast-join", func(c crossing, all []entry) []entry { return joined(all, c.small(), true) }},
	{"side", func(c crossing, all []entry) []entry {
		kept := lo.SumBy(all, func(e entry) int64 { return lo.Ternary(c.collected(e.n), int64(1+c.size(e.n)), 0) })
		return lo.Map(all, func(e entry, _ int) entry { return entry{e.key, e.n, kept} })
	}},
	{"trap", func(c crossing, all []entry) []entry {
		bad := lo.CountBy(all, func(e entry) bool { return isBad(e.n) })
		return lo.FilterMap(all, func(e entry, _ int) (entry, bool) { return entry{e.key, e.n, int64(bad)}, !isBad(e.n) })
	}},
}

func byKey(all []entry) []entry {
	slices.SortFunc(all, func(a, b entry) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.n, b.n)) })
	return all
}

func reversed(all []entry) []entry { slices.Reverse(all); return all }

func eachGroup(all []entry, f func([]entry) []entry) (results []entry) {
	for rest := byKey(all); len(rest) > 0; {
		end := 1
		for end < len(rest) && rest[end].key == rest[0].key {
			end++
		}
		results, rest = append(results, f(rest[:end])...), rest[end:]
	}
	return results
}

// totalled keeps each key's last record, with the sum of all its records' numbers.
func totalled(_ crossing, all []entry) []entry {
	return eachGroup(all, func(group []entry) []entry {
		return []entry{{group[0].key, group[len(group)-1].n, lo.SumBy(group, func(e entry) int64 { return e.n + e.sum })}}
	})
}

func scrambled(_ crossing, all []entry) []entry {
	slices.SortFunc(all, func(a, b entry) int { return cmp.Compare(mix(uint64(a.n)), mix(uint64(b.n))) })
	return all
}

// The other side of a join has the records with even numbers below a bound, keyed by those.
// A match sets a record's sum to that number, plus 1.
func joined(all []entry, below int64, keepsAll bool) []entry {
	return lo.FilterMap(all, func(e entry, _ int) (entry, bool) {
		matched := e.key%2 == 0 && e.key < below
		return entry{e.key, e.n, lo.Ternary(matched, e.key+1, 0)}, matched || keepsAll
	})
}

func withUnmatched(c crossing, all []entry) []entry {
	matched := make([]bool, c.records)
	for _, e := range all {
		matched[e.key] = true
	}
	for n := int64(0); n < c.records; n += 2 {
		if !matched[n] {
			all = append(all, entry{n, n, -1})
		}
	}
	return all
}

// small is the bound for a side of about a megabyte.
func (c crossing) small() int64 { return int64(2 + 2*mib/(c.size(0)+50)) }

func isBad(n int64) bool { return n%3 == 1 }

func (c trial[K, L]) apply(records chain.Chain[K, record[L]], out string) chain.Chain[K, record[L]] {
	type maybe = chain.Maybe[record[L]]
	other := func(below int64) chain.Chain[K, record[L]] {
		return c.made(below, 2).Map(func(n int64, r record[L]) (K, record[L]) { return c.load.key(n), r })
	}
	outer := func(_ K, v, w maybe) record[L] {
		if !v.OK {
			return record[L]{w.Value.N, -1, w.Value.Load}
		}
		return record[L]{v.Value.N, lo.Ternary(w.OK, w.Value.N+1, 0), v.Value.Load}
	}
	left := func(k K, v record[L], w maybe) record[L] { return outer(k, maybe{Value: v, OK: true}, w) }
	inner := func(k K, v, w record[L]) record[L] { return left(k, v, maybe{Value: w, OK: true}) }
	counted := func(r record[L]) record[L] { return record[L]{r.N, r.Sum + r.N, r.Load} }
	total := func(a, b record[L]) record[L] {
		last := lo.Ternary(a.N > b.N, a, b)
		return record[L]{last.N, a.Sum + b.Sum, last.Load}
	}
	scramble := func(_ K, r record[L]) uint64 { return mix(uint64(r.N)) }
	withSum := func(sum int64, k K, r record[L]) (K, record[L]) { return k, record[L]{r.N, sum, r.Load} }

	switch c.operator.name {
	case "aggregate":
		merge := func(a, b maybe) maybe {
			if a.OK && b.OK {
				return maybe{Value: total(a.Value, b.Value), OK: true}
			}
			return lo.Ternary(a.OK, a, b)
		}
		return records.Aggregate(func() chain.Fold[record[L], maybe, record[L]] {
			return chain.Fold[record[L], maybe, record[L]]{
				Add:   func(a maybe, r record[L]) maybe { return merge(a, maybe{Value: counted(r), OK: true}) },
				Merge: merge, Result: func(a maybe) record[L] { return a.Value },
			}
		})
	case "combine":
		return records.MapValues(counted).Combine(total)
	case "reduce":
		return records.Reduce(func(k K, values iter.Seq[record[L]]) iter.Seq2[K, record[L]] {
			var last record[L]
			for last = range values {
			}
			for r := range values {
				last.Sum += r.N
			}
			return task.Single(k, last)
		})
	case "top-of-each":
		return records.Aggregate(task.Top(3, func(r record[L]) int64 { return r.N })).FlatMap(func(k K, top []record[L]) iter.Seq2[K, record[L]] {
			return func(yield func(K, record[L]) bool) {
				for i := 0; i < len(top) && yield(k, top[i]); i++ {
				}
			}
		})
	case "sort-by-key":
		return records.SortByKey()
	case "sort-values":
		return records.SortValues(func(r record[L]) int64 { return -r.N })
	case "sort-by":
		return records.SortBy(scramble)
	case "top-n":
		return records.SortBy(scramble).Limit(c.records / 2)
	case "distinct":
		// A map is no key, so values are compared as their texts.
		flat := records.MapValues(func(r record[L]) record[string] { return record[string]{r.N, r.Sum, c.load.text(r.Load)} })
		return flat.Union(flat.Filter(func(_ K, r record[string]) bool { return r.N%4 == 0 })).Distinct().
			MapValues(func(r record[string]) record[L] { return record[L]{r.N, r.Sum, c.load.of(r.Load)} })
	case "join":
		return records.Join(other(c.records), inner)
	case "swapped-join":
		return other(c.records).Join(records, func(k K, w, v record[L]) record[L] { return inner(k, v, w) })
	case "left-join":
		return records.LeftJoin(other(c.records), left)
	case "right-join":
		return records.RightJoin(other(c.records), func(k K, v maybe, w record[L]) record[L] { return outer(k, v, maybe{Value: w, OK: true}) })
	case "full-join":
		return records.FullJoin(other(c.records), outer)
	case "cogroup":
		return records.CoGroup(other(c.records), func(k K, values, others iter.Seq[record[L]]) iter.Seq2[K, record[L]] {
			return func(yield func(K, record[L]) bool) {
				var w maybe
				for w.Value = range others {
					w.OK = true
				}
				values(func(v record[L]) bool { return yield(k, left(k, v, w)) })
			}
		})
	case "hash-join":
		return records.LeftJoin(other(c.records), left).MapValues(counted).Combine(total)
	case "filtered-join":
		return records.Join(other(c.small()), inner)
	case "broadcast-join":
		return records.BroadcastLeftJoin(other(c.small()), left)
	case "side":
		kept := records.Filter(func(_ K, r record[L]) bool { return c.collected(r.N) }).Side(func(few iter.Seq2[K, record[L]]) (kept []record[L], _ error) {
			for _, r := range few {
				kept = append(kept, r)
			}
			return kept, nil
		})
		size := numbers(1).MapWith(kept, func(kept []record[L], _, _ int) (int, int64) {
			return 0, lo.SumBy(kept, func(r record[L]) int64 { return int64(1 + len(c.load.text(r.Load))) })
		})
		// The second use keeps the side alive while the records pass.
		return records.MapWith(size.Side(task.Only), withSum).MapWith(kept, func(_ []record[L], k K, r record[L]) (K, record[L]) { return k, r })
	case "trap":
		good, bad := records.Try(func(_ *chain.Context, k K, r record[L], emit func(K, record[L])) error {
			emit(k, r)
			return lo.Ternary(isBad(r.N), errInjected, nil)
		}).Trap(math.MaxInt64)
		return good.MapWith(bad.AggregateAll(task.Count).Side(task.Only), withSum).Also(bad.Then(io.JSONLinesOutput[chain.Place, chain.Bad](out + "/bad")))
	}
	return records
}
