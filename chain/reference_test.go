package chain_test

import (
	"cmp"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

type (
	record  = chain.Pair[string, int64]
	records = chain.Chain[string, int64]
)

// A twin is a chain, and the records that a naive reading of its operators gives.
type twin struct {
	chain records
	want  []record
}

func rec(k string, v int64) record { return record{Key: k, Value: v} }

// mix depends on the order of its arguments, so that a wrong order shows.
func mix(a, b int64) int64 { return (a*31 + b + 7) % 100_003 }

func digest(values iter.Seq[int64]) (sum int64) {
	for v := range values {
		sum = mix(sum, v)
	}
	return sum
}

// keyOf makes keys that are empty, short, around the hash table's inline length, and long with a shared prefix.
func keyOf(n int64) string {
	prefixes := []string{"", "k", "\x00", "fourteen bytes", "\xff\xff", strings.Repeat("http://example.com/", 3)}
	if n%17 == 0 {
		return prefixes[n%6]
	}
	return prefixes[n%6] + fmt.Sprint(n)
}

func groupsOf(all []record) map[string][]int64 {
	groups := map[string][]int64{}
	for _, r := range all {
		groups[r.Key] = append(groups[r.Key], r.Value)
	}
	return groups
}

func keysOf(sides ...[]record) (keys []string) {
	for _, r := range slices.Concat(sides...) {
		keys = append(keys, r.Key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func perKey(all []record, f func([]int64) int64) (out []record) {
	groups := groupsOf(all)
	for _, k := range keysOf(all) {
		out = append(out, rec(k, f(groups[k])))
	}
	return out
}

func perRecord(all []record, f func(string, int64) []record) (out []record) {
	for _, r := range all {
		out = append(out, f(r.Key, r.Value)...)
	}
	return out
}

func seqOf(all []record) iter.Seq2[string, int64] {
	if len(all) == 0 {
		return nil
	}
	return func(yield func(string, int64) bool) {
		for _, r := range all {
			if !yield(r.Key, r.Value) {
				return
			}
		}
	}
}

func sortedBy(all []record, compare func(a, b record) int) []record {
	return slices.SortedStableFunc(slices.Values(all), compare)
}

func plainSum(values []int64) (sum int64) {
	for _, v := range values {
		sum += v
	}
	return sum
}

func maybe(m chain.Maybe[int64]) int64 {
	if !m.OK {
		return 99_999
	}
	return m.Value
}

func present(values []int64, orAbsent bool) []int64 {
	if len(values) == 0 && orAbsent {
		return []int64{99_999}
	}
	return values
}

func naiveJoin(left, right []record, keepLeft, keepRight bool) (out []record) {
	lefts, rights := groupsOf(left), groupsOf(right)
	for _, k := range keysOf(left, right) {
		for _, v := range present(lefts[k], keepRight) {
			for _, w := range present(rights[k], keepLeft) {
				out = append(out, rec(k, mix(v, w)))
			}
		}
	}
	return out
}

func naiveBroadcast(large, small []record, keepLarge bool) []record {
	smalls := groupsOf(small)
	return perRecord(large, func(k string, v int64) (out []record) {
		for _, w := range present(smalls[k], keepLarge) {
			out = append(out, rec(k, mix(v, w)))
		}
		return out
	})
}

// operators each extend a, and perhaps b, in both forms.
var operators = map[string]func(r *rand.Rand, a, b twin) twin{
	"Map": func(r *rand.Rand, a, _ twin) twin {
		keys := 1 + r.Int64N(1<<r.IntN(10))
		f := func(k string, v int64) (string, int64) { return keyOf(v % keys), mix(v, int64(len(k))) }
		return twin{a.chain.Map(f), perRecord(a.want, func(k string, v int64) []record { return []record{rec(f(k, v))} })}
	},
	"FlatMap": func(_ *rand.Rand, a, _ twin) twin {
		f := func(k string, v int64) []record { return []record{rec(k, v), rec(keyOf(v%50), v+1), rec(k, v+2)}[:v%4] }
		return twin{a.chain.FlatMap(func(k string, v int64) iter.Seq2[string, int64] { return seqOf(f(k, v)) }), perRecord(a.want, f)}
	},
	"Filter": func(_ *rand.Rand, a, _ twin) twin {
		return twin{
			a.chain.Filter(func(_ string, v int64) bool { return v%3 != 0 }),
			slices.DeleteFunc(slices.Clone(a.want), func(r record) bool { return r.Value%3 == 0 }),
		}
	},
	"Reduce": func(_ *rand.Rand, a, _ twin) twin {
		// It stops early, ranges again, and ranges within a range.
		f := func(values iter.Seq[int64]) (sum int64) {
			for v := range values {
				sum = v
				if v%5 == 0 {
					break
				}
			}
			for v := range values {
				sum = mix(sum, v)
				if v%40 == 0 {
					sum = mix(sum, digest(values))
				}
			}
			return sum
		}
		return twin{
			a.chain.Reduce(func(k string, values iter.Seq[int64]) iter.Seq2[string, int64] { return task.Single(k, f(values)) }),
			perKey(a.want, func(values []int64) int64 { return f(slices.Values(values)) }),
		}
	},
	"Combine": func(_ *rand.Rand, a, _ twin) twin {
		return twin{a.chain.Combine(task.Add), perKey(a.want, plainSum)}
	},
	"MapReduce": func(_ *rand.Rand, a, _ twin) twin {
		return twin{a.chain.Then(task.MapReduce(task.Single[string, int64], task.Sum, "Sum").WithCombiner(task.Add)), perKey(a.want, plainSum)}
	},
	"Aggregate": func(_ *rand.Rand, a, _ twin) twin {
		type result = task.Two[task.Two[int64, int64], task.Two[[]int64, int64]]
		lastDigit := func(v int64) int64 { return v % 10 }
		all := task.Both(task.Both(task.Total[int64], task.CountDistinct), task.Both(task.Top(2, lastDigit), task.On(lastDigit, task.CountDistinct)))
		return twin{
			a.chain.Aggregate(all).MapValues(func(r result) int64 {
				return digest(slices.Values(append(r.Second.First, r.First.First, r.First.Second, r.Second.Second)))
			}),
			perKey(a.want, func(values []int64) int64 {
				distinct, digits := map[int64]bool{}, map[int64]bool{}
				for _, v := range values {
					distinct[v], digits[v%10] = true, true
				}
				top := slices.SortedFunc(slices.Values(values), func(a, b int64) int { return cmp.Or(cmp.Compare(b%10, a%10), cmp.Compare(a, b)) })
				return digest(slices.Values(append(top[:min(2, len(top))], plainSum(values), int64(len(distinct)), int64(len(digits)))))
			}),
		}
	},
	"SortByKey": func(_ *rand.Rand, a, _ twin) twin {
		return twin{a.chain.SortByKey(), sortedBy(a.want, func(a, b record) int { return cmp.Compare(a.Key, b.Key) })}
	},
	"SortValues": func(_ *rand.Rand, a, _ twin) twin {
		return twin{
			a.chain.SortValues(func(v int64) int64 { return v % 7 }),
			sortedBy(a.want, func(a, b record) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value%7, b.Value%7)) }),
		}
	},
	"SortBy": func(_ *rand.Rand, a, _ twin) twin {
		return twin{
			a.chain.SortBy(func(_ string, v int64) writable.Desc[float64] { return writable.Descending(float64(v % 20)) }),
			sortedBy(a.want, func(a, b record) int { return cmp.Compare(b.Value%20, a.Value%20) }),
		}
	},
	"Distinct": func(r *rand.Rand, a, _ twin) twin {
		want := perRecord(a.want, func(k string, v int64) []record { return []record{rec(k, v%4)} })
		want = slices.Compact(sortedBy(want, func(a, b record) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value)) }))
		if r.IntN(2) == 0 {
			return twin{a.chain.MapValues(func(v int64) int64 { return v % 4 }).Distinct(), want}
		}
		return twin{a.chain.MapValues(func(v int64) float64 { return float64(v % 4) }).Distinct().MapValues(func(v float64) int64 { return int64(v) }), want}
	},
	"Limit": func(r *rand.Rand, a, _ twin) twin {
		n := r.IntN(len(a.want) + 3)
		return twin{a.chain.Limit(int64(n)), a.want[:min(n, len(a.want))]}
	},
	"Union": func(_ *rand.Rand, a, b twin) twin {
		return twin{a.chain.Union(b.chain), slices.Concat(a.want, b.want)}
	},
	"Join": func(_ *rand.Rand, a, b twin) twin {
		return twin{a.chain.Join(b.chain, func(_ string, v, w int64) int64 { return mix(v, w) }), naiveJoin(a.want, b.want, false, false)}
	},
	"LeftJoin": func(_ *rand.Rand, a, b twin) twin {
		f := func(_ string, v int64, w chain.Maybe[int64]) int64 { return mix(v, maybe(w)) }
		return twin{a.chain.LeftJoin(b.chain, f), naiveJoin(a.want, b.want, true, false)}
	},
	"RightJoin": func(_ *rand.Rand, a, b twin) twin {
		f := func(_ string, v chain.Maybe[int64], w int64) int64 { return mix(maybe(v), w) }
		return twin{a.chain.RightJoin(b.chain, f), naiveJoin(a.want, b.want, false, true)}
	},
	"FullJoin": func(_ *rand.Rand, a, b twin) twin {
		f := func(_ string, v, w chain.Maybe[int64]) int64 { return mix(maybe(v), maybe(w)) }
		return twin{a.chain.FullJoin(b.chain, f), naiveJoin(a.want, b.want, true, true)}
	},
	"BroadcastJoin": func(_ *rand.Rand, a, b twin) twin {
		f := func(_ string, v, w int64) int64 { return mix(v, w) }
		return twin{a.chain.BroadcastJoin(b.chain.Limit(5), f), naiveBroadcast(a.want, b.want[:min(5, len(b.want))], false)}
	},
	"BroadcastLeftJoin": func(_ *rand.Rand, a, b twin) twin {
		f := func(_ string, v int64, w chain.Maybe[int64]) int64 { return mix(v, maybe(w)) }
		return twin{a.chain.BroadcastLeftJoin(b.chain.Limit(5), f), naiveBroadcast(a.want, b.want[:min(5, len(b.want))], true)}
	},
	"CoGroup": func(_ *rand.Rand, a, b twin) twin {
		var want []record
		lefts, rights := groupsOf(a.want), groupsOf(b.want)
		for _, k := range keysOf(a.want, b.want) {
			want = append(want, rec(k, mix(digest(slices.Values(rights[k])), digest(slices.Values(lefts[k])))))
		}
		return twin{a.chain.CoGroup(b.chain, func(k string, lefts, rights iter.Seq[int64]) iter.Seq2[string, int64] {
			return task.Single(k, mix(digest(rights), digest(lefts)))
		}), want}
	},
	"MapWith": func(_ *rand.Rand, a, b twin) twin {
		count := b.chain.AggregateAll(task.Count).Side(task.Only)
		return twin{
			a.chain.MapWith(count, func(n int64, k string, v int64) (string, int64) { return k, mix(v, n) }),
			perRecord(a.want, func(k string, v int64) []record { return []record{rec(k, mix(v, int64(len(b.want))))} }),
		}
	},
	"ReduceWith": func(_ *rand.Rand, a, b twin) twin {
		keys := int64(len(keysOf(b.want)))
		return twin{
			a.chain.ReduceWith(b.chain.Side(task.Set), func(set map[string]bool, k string, values iter.Seq[int64]) iter.Seq2[string, int64] {
				return task.Single(k, mix(int64(len(set)), digest(values)))
			}),
			perKey(a.want, func(values []int64) int64 { return mix(keys, digest(slices.Values(values))) }),
		}
	},
	"Trap": func(r *rand.Rand, a, _ twin) twin {
		good, bad := a.chain.Try(func(_ *chain.Context, k string, v int64, emit func(string, int64)) error {
			emit(k, v)
			if v%4 == 0 {
				return fmt.Errorf("%d", v)
			}
			return nil
		}).Trap(1 << 40)
		causes := bad.Map(func(_ chain.Place, bad chain.Bad) (string, int64) { return string(bad.Cause), 1 })
		var wantGood, wantCauses []record
		for _, r := range a.want {
			if r.Value%4 == 0 {
				wantCauses = append(wantCauses, rec(fmt.Sprint(r.Value), 1))
			} else {
				wantGood = append(wantGood, r)
			}
		}
		return []twin{{good, wantGood}, {causes, wantCauses}, {causes.Union(good), slices.Concat(wantCauses, wantGood)}}[r.IntN(3)]
	},
	"TryReduce": func(_ *rand.Rand, a, _ twin) twin {
		good, _ := a.chain.TryReduce(func(_ *chain.Context, k string, values iter.Seq[int64], emit func(string, int64)) error {
			for v := range values {
				emit(k, v)
			}
			if len(k)%3 == 0 {
				return fmt.Errorf("no %q", k)
			}
			return nil
		}).Trap(1 << 40)
		want := sortedBy(a.want, func(a, b record) int { return cmp.Compare(a.Key, b.Key) })
		return twin{good, slices.DeleteFunc(want, func(r record) bool { return len(r.Key)%3 == 0 })}
	},
}
