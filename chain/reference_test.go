package chain_test

import (
	"cmp"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/task"
	"github.com/thence/thence/writable"
)

// A record is the reference's: it has the number that a value carries.
type record[K any] struct {
	key K
	n   int64
}

// A twin is a chain, and the records that a naive reading of its operators gives.
type twin[K, V any] struct {
	chain chain.Chain[K, V]
	want  []record[K]
}

// An operator extends a, and perhaps b, in both forms.
type operator[K, V any] func(r *rand.Rand, a, b twin[K, V]) twin[K, V]

// mix depends on the order of its arguments, so that a wrong order shows.
func mix(a, b int64) int64 { return (a*31 + b + 7) % 100_003 }

func digest(numbers iter.Seq[int64]) (sum int64) {
	for n := range numbers {
		sum = mix(sum, n)
	}
	return sum
}

// digest shows a key that a function was given in the wrong form.
func (t keyType[K]) digest(k K) (sum int64) {
	for _, b := range []byte(t.text(k)) {
		sum = mix(sum, int64(b))
	}
	return sum
}

func (t valueType[V]) numbers(values iter.Seq[V]) iter.Seq[int64] {
	return func(yield func(int64) bool) { values(func(v V) bool { return yield(t.number(v)) }) }
}

func sortedBy[K any](all []record[K], compare func(a, b record[K]) int) []record[K] {
	return slices.SortedStableFunc(slices.Values(all), compare)
}

// sorted sorts by key, and then by what order derives from the numbers.
func (t keyType[K]) sorted(all []record[K], order func(int64) int64) []record[K] {
	return sortedBy(all, func(a, b record[K]) int { return cmp.Or(t.compare(a.key, b.key), cmp.Compare(order(a.n), order(b.n))) })
}

func noOrder(int64) int64 { return 0 }

// perKeyOfBoth calls f for each key that either side has, in order.
func (t keyType[K]) perKeyOfBoth(left, right []record[K], f func(k K, lefts, rights []int64) []int64) (out []record[K]) {
	left, right = t.sorted(left, noOrder), t.sorted(right, noOrder)
	take := func(side *[]record[K], k K) (numbers []int64) {
		for ; len(*side) > 0 && t.compare((*side)[0].key, k) == 0; *side = (*side)[1:] {
			numbers = append(numbers, (*side)[0].n)
		}
		return numbers
	}
	for _, r := range t.sorted(slices.Concat(left, right), noOrder) {
		k := t.canonical(r.key)
		if lefts, rights := take(&left, k), take(&right, k); lefts != nil || rights != nil {
			for _, n := range f(k, lefts, rights) {
				out = append(out, record[K]{k, n})
			}
		}
	}
	return out
}

func (t keyType[K]) perKey(all []record[K], f func([]int64) int64) []record[K] {
	return t.perKeyOfBoth(all, nil, func(_ K, numbers, _ []int64) []int64 { return []int64{f(numbers)} })
}

func perRecord[K any](all []record[K], f func(K, int64) (K, int64)) []record[K] {
	return lo.Map(all, func(r record[K], _ int) record[K] { k, n := f(r.key, r.n); return record[K]{k, n} })
}

func recordOperators[K, V any](keys keyType[K], values valueType[V]) map[string]operator[K, V] {
	type Twin = twin[K, V]
	return map[string]operator[K, V]{
		"Map": func(r *rand.Rand, a, _ Twin) Twin {
			count := 1 + r.Int64N(1<<r.IntN(10))
			f := func(k K, n int64) (K, int64) { return keys.of(n % count), mix(n, keys.digest(k)) }
			return Twin{a.chain.Map(func(k K, v V) (K, V) { k, n := f(k, values.number(v)); return k, values.of(n) }), perRecord(a.want, f)}
		},
		"FlatMap": func(_ *rand.Rand, a, _ Twin) Twin {
			f := func(r record[K], _ int) []record[K] {
				return []record[K]{r, {keys.of(r.n % 50), r.n + 1}, {r.key, r.n + 2}}[:r.n%4]
			}
			return Twin{a.chain.FlatMap(func(k K, v V) iter.Seq2[K, V] {
				made := f(record[K]{k, values.number(v)}, 0)
				if len(made) == 0 {
					return nil
				}
				return func(yield func(K, V) bool) {
					lo.EveryBy(made, func(r record[K]) bool {
						yielded := values.own(r.n)
						defer values.add(yielded, values.of(1)) // It changes what it has yielded, as a refill does.
						return yield(r.key, yielded)
					})
				}
			}), lo.FlatMap(a.want, f)}
		},
		"Batch": func(r *rand.Rand, a, _ Twin) Twin {
			numbered := batched(a.chain.MapValues(values.number), 1+r.IntN(9), r.IntN(2) == 0)
			return Twin{numbered.MapValues(values.of), a.want}
		},
		"Filter": func(_ *rand.Rand, a, _ Twin) Twin {
			return Twin{
				a.chain.Filter(func(_ K, v V) bool { return values.number(v)%3 != 0 }),
				lo.Filter(a.want, func(r record[K], _ int) bool { return r.n%3 != 0 }),
			}
		},
		"Limit": func(r *rand.Rand, a, _ Twin) Twin {
			n := r.IntN(len(a.want) + 3)
			return Twin{a.chain.Limit(int64(n)), a.want[:min(n, len(a.want))]}
		},
		"Union": func(_ *rand.Rand, a, b Twin) Twin {
			return Twin{a.chain.Union(b.chain), slices.Concat(a.want, b.want)}
		},
		"MapWith": func(_ *rand.Rand, a, b Twin) Twin {
			count := b.chain.AggregateAll(task.Count).Side(task.Only)
			return Twin{
				a.chain.MapWith(count, func(count int64, k K, v V) (K, V) { return k, values.of(mix(values.number(v), count)) }),
				perRecord(a.want, func(k K, n int64) (K, int64) { return k, mix(n, int64(len(b.want))) }),
			}
		},
		"Trap": func(r *rand.Rand, a, _ Twin) Twin {
			good, bad := a.chain.Try(func(_ *chain.Context, k K, v V, emit func(K, V)) error {
				emit(k, v)
				if n := values.number(v); n%4 == 0 {
					return fmt.Errorf("%d", n%1000)
				}
				return nil
			}).Trap(1 << 40)
			causes := bad.Map(func(_ chain.Place, bad chain.Bad) (K, V) {
				return keys.of(lo.Must(strconv.ParseInt(string(bad.Cause), 10, 64))), values.of(1)
			})
			wantGood, wantBad := lo.FilterReject(a.want, func(r record[K], _ int) bool { return r.n%4 != 0 })
			wantCauses := perRecord(wantBad, func(_ K, n int64) (K, int64) { return keys.of(n % 1000), 1 })
			return []Twin{{good, wantGood}, {causes, wantCauses}, {causes.Union(good), slices.Concat(wantCauses, wantGood)}}[r.IntN(3)]
		},
	}
}

// numberedOperators are those that depend on where records are in the chain.
func numberedOperators[K, V any](keys keyType[K], values valueType[V]) map[string]operator[K, V] {
	type Twin = twin[K, V]
	return map[string]operator[K, V]{
		"MapNumbered": func(_ *rand.Rand, a, _ Twin) Twin {
			return Twin{
				a.chain.MapNumbered(func(n int64, k K, v V) (K, V) { return k, values.of(mix(n, values.number(v))) }),
				lo.Map(a.want, func(r record[K], i int) record[K] { return record[K]{r.key, mix(int64(i+1), r.n)} }),
			}
		},
		"Sample": func(r *rand.Rand, a, _ Twin) Twin {
			fraction, seed := r.Float64(), r.Uint64()
			generator := splitMix(seed)
			return Twin{a.chain.Sample(fraction, seed), lo.Filter(a.want, func(record[K], int) bool { return generator.draw() < fraction })}
		},
		"Batches": func(r *rand.Rand, a, _ Twin) Twin {
			n := 1 + r.IntN(1<<r.IntN(8))
			return Twin{
				a.chain.Batch(n).Map(func(number int64, batch []chain.Pair[K, V]) (K, V) {
					return batch[0].Key, values.of(lo.Reduce(batch, func(sum int64, p chain.Pair[K, V], _ int) int64 { return mix(sum, values.number(p.Value)) }, number))
				}),
				lo.Map(lo.Chunk(a.want, n), func(batch []record[K], i int) record[K] {
					return record[K]{batch[0].key, lo.Reduce(batch, func(sum int64, r record[K], _ int) int64 { return mix(sum, r.n) }, int64(i+1))}
				}),
			}
		},
		"TryConcurrently": func(r *rand.Rand, a, _ Twin) Twin {
			good, bad := a.chain.TryConcurrently(1+r.IntN(20), func(_ *chain.Context, k K, v V, emit func(K, V)) error {
				n := values.number(v)
				for i := range n % 3 {
					time.Sleep(time.Duration(n % 7))
					emitted := values.own(n + i)
					emit(k, emitted)
					values.add(emitted, values.of(1))
				}
				return lo.Ternary(n%5 == 0, fmt.Errorf("%d", n), nil)
			}).Trap(1 << 40)
			wantGood, wantBad := lo.FilterReject(a.want, func(r record[K], _ int) bool { return r.n%5 != 0 })
			if r.IntN(3) == 0 {
				return Twin{
					bad.Map(func(_ chain.Place, bad chain.Bad) (K, V) {
						return keys.of(0), values.of(lo.Must(strconv.ParseInt(string(bad.Cause), 10, 64)))
					}),
					perRecord(wantBad, func(_ K, n int64) (K, int64) { return keys.of(0), n }),
				}
			}
			return Twin{good, lo.FlatMap(wantGood, func(r record[K], _ int) []record[K] { return []record[K]{r, {r.key, r.n + 1}}[:r.n%3] })}
		},
	}
}

// rangeOften stops early, ranges again, and ranges within a range.
func rangeOften(numbers iter.Seq[int64]) (sum int64) {
	for n := range numbers {
		sum = n
		if n%5 == 0 {
			break
		}
	}
	for n := range numbers {
		sum = mix(sum, n)
		if n%40 == 0 {
			sum = mix(sum, digest(numbers))
		}
	}
	return sum
}

func groupOperators[K, V any](keys keyType[K], values valueType[V]) map[string]operator[K, V] {
	type Twin = twin[K, V]
	return map[string]operator[K, V]{
		"Reduce": func(_ *rand.Rand, a, _ Twin) Twin {
			return Twin{
				a.chain.Reduce(func(k K, vs iter.Seq[V]) iter.Seq2[K, V] {
					return task.Single(k, values.of(rangeOften(values.numbers(vs))))
				}),
				keys.perKey(a.want, func(numbers []int64) int64 { return rangeOften(slices.Values(numbers)) }),
			}
		},
		"Combine": func(_ *rand.Rand, a, _ Twin) Twin {
			return Twin{a.chain.Combine(values.add), keys.perKey(a.want, lo.Sum)}
		},
		"MapReduce": func(_ *rand.Rand, a, _ Twin) Twin {
			return Twin{a.chain.Then(task.MapReduce(task.Single[K, V], firstValue[K, V], "Sum").WithCombiner(values.add)), keys.perKey(a.want, lo.Sum)}
		},
		"Aggregate": func(_ *rand.Rand, a, _ Twin) Twin {
			lastDigit := func(v V) int64 { return values.number(v) % 10 }
			one := func(all *[]int64, n int64) { *all = append(*all, n) }
			several := func(all *[]int64, some []int64) { *all = append(*all, some...) }
			results := task.Fields(
				task.Into(task.Top(2, lastDigit), func(all *[]int64, top []V) { *all = slices.AppendSeq(*all, values.numbers(slices.Values(top))) }),
				task.Into(task.CountDistinct[V], one),
				task.Into(task.On(values.number, task.Total), one),
				task.Into(task.On(values.number, task.Quantiles[int64](0.5, 1)), several),
				task.Into(task.On(lastDigit, task.ApproxCountDistinct), one),
				task.Into(task.On(lastDigit, task.ApproxQuantiles[int64](0.5)), func(all *[]int64, q []float64) { one(all, int64(q[0])) }))
			return Twin{
				a.chain.Aggregate(results).MapValues(func(all []int64) V { return values.of(digest(slices.Values(all))) }),
				keys.perKey(a.want, func(numbers []int64) int64 {
					sorted, middle := slices.Sorted(slices.Values(numbers)), (len(numbers)-1)/2
					digits := slices.Sorted(slices.Values(lo.Map(numbers, func(n int64, _ int) int64 { return n % 10 })))
					top := slices.SortedFunc(slices.Values(numbers), func(a, b int64) int { return cmp.Or(cmp.Compare(b%10, a%10), cmp.Compare(a, b)) })
					return digest(slices.Values(append(top[:min(2, len(top))], int64(len(lo.Uniq(numbers))), lo.Sum(numbers),
						sorted[middle], slices.Max(numbers), int64(len(lo.Uniq(digits))), digits[middle])))
				}),
			}
		},
		"CoGroup": func(_ *rand.Rand, a, b Twin) Twin {
			f := func(lefts, rights iter.Seq[int64]) int64 { return mix(digest(rights), digest(lefts)) }
			return Twin{
				a.chain.CoGroup(b.chain, func(k K, lefts, rights iter.Seq[V]) iter.Seq2[K, V] {
					return task.Single(k, values.of(f(values.numbers(lefts), values.numbers(rights))))
				}),
				keys.perKeyOfBoth(a.want, b.want, func(_ K, lefts, rights []int64) []int64 {
					return []int64{f(slices.Values(lefts), slices.Values(rights))}
				}),
			}
		},
		"ReduceWith": func(_ *rand.Rand, a, b Twin) Twin {
			side := b.chain.Side(func(records iter.Seq2[K, V]) (sum int64, _ error) {
				for k, v := range records {
					sum = mix(sum, keys.digest(k)+values.number(v))
				}
				return sum, nil
			})
			sum := lo.Reduce(b.want, func(sum int64, r record[K], _ int) int64 { return mix(sum, keys.digest(r.key)+r.n) }, 0)
			return Twin{
				a.chain.ReduceWith(side, func(sum int64, k K, vs iter.Seq[V]) iter.Seq2[K, V] {
					return task.Single(k, values.of(mix(sum, digest(values.numbers(vs)))))
				}),
				keys.perKey(a.want, func(numbers []int64) int64 { return mix(sum, digest(slices.Values(numbers))) }),
			}
		},
		"TryReduce": func(_ *rand.Rand, a, _ Twin) Twin {
			good, _ := a.chain.TryReduce(func(_ *chain.Context, k K, vs iter.Seq[V], emit func(K, V)) error {
				for v := range vs {
					emit(k, v)
				}
				if keys.digest(k)%3 == 0 {
					return fmt.Errorf("no %q", keys.text(k))
				}
				return nil
			}).Trap(1 << 40)
			return Twin{good, keys.perKeyOfBoth(a.want, nil, func(k K, numbers, _ []int64) []int64 {
				return lo.Ternary(keys.digest(k)%3 == 0, nil, numbers)
			})}
		},
	}
}

func sortOperators[K, V any](keys keyType[K], values valueType[V]) map[string]operator[K, V] {
	type Twin = twin[K, V]
	return map[string]operator[K, V]{
		"SortByKey": func(_ *rand.Rand, a, _ Twin) Twin {
			return Twin{a.chain.SortByKey(), keys.sorted(a.want, noOrder)}
		},
		"SortValues": func(_ *rand.Rand, a, _ Twin) Twin {
			order := func(n int64) int64 { return n % 7 }
			return Twin{a.chain.SortValues(func(v V) int64 { return order(values.number(v)) }), keys.sorted(a.want, order)}
		},
		"SortBy": func(_ *rand.Rand, a, _ Twin) Twin {
			return Twin{
				a.chain.SortBy(func(_ K, v V) writable.Desc[K] { return writable.Descending(keys.of(values.number(v) % 20)) }),
				sortedBy(a.want, func(a, b record[K]) int { return keys.compare(keys.of(b.n%20), keys.of(a.n%20)) }),
			}
		},
		"Distinct": func(r *rand.Rand, a, _ Twin) Twin {
			want := keys.sorted(perRecord(a.want, func(k K, n int64) (K, int64) { return k, n % 4 }), unchanged)
			want = slices.CompactFunc(want, func(a, b record[K]) bool { return keys.compare(a.key, b.key) == 0 && a.n == b.n })
			if r.IntN(2) == 0 {
				return Twin{a.chain.MapValues(func(v V) V { return values.of(values.number(v) % 4) }).Distinct(), want}
			}
			floats := a.chain.MapValues(func(v V) float64 { return float64(values.number(v) % 4) })
			return Twin{floats.Distinct().MapValues(func(f float64) V { return values.of(int64(f)) }), want}
		},
	}
}

// joinOperators has every join of the random chains. Each tells missed how many records of each side it finds no match for.
func joinOperators[K, V any](keys keyType[K], values valueType[V], missed func(left, right int)) map[string]operator[K, V] {
	type Twin = twin[K, V]
	type maybe = chain.Maybe[V]
	const absent = 99_999
	full := func(_ K, v, w maybe) V {
		number := func(m maybe) int64 {
			return lo.TernaryF(m.OK, func() int64 { return values.number(m.Value) }, func() int64 { return absent })
		}
		return values.of(mix(number(v), number(w)))
	}
	left := func(k K, v V, w maybe) V { return full(k, maybe{Value: v, OK: true}, w) }
	right := func(k K, v maybe, w V) V { return full(k, v, maybe{Value: w, OK: true}) }
	inner := func(k K, v, w V) V { return left(k, v, maybe{Value: w, OK: true}) }

	pairs := func(lefts, rights []int64, keepLeft, keepRight bool) []int64 {
		if len(lefts) == 0 && keepRight {
			lefts = []int64{absent}
		}
		if len(rights) == 0 && keepLeft {
			rights = []int64{absent}
		}
		return lo.CrossJoinBy2(lefts, rights, mix)
	}
	// partition returns a's records that have a match in b, and those that have none.
	partition := func(a, b []record[K], nilMatches bool) (matched, unmatched []record[K]) {
		b = keys.sorted(b, noOrder)
		return lo.FilterReject(a, func(r record[K], _ int) bool {
			_, found := slices.BinarySearchFunc(b, r.key, func(s record[K], k K) int { return keys.compare(s.key, k) })
			return found && (nilMatches || !keys.isNil(r.key))
		})
	}
	noteMissed := func(a, b []record[K], nilMatches bool) {
		_, lefts := partition(a, b, nilMatches)
		_, rights := partition(b, a, nilMatches)
		missed(len(lefts), len(rights))
	}
	tested := func(a, b Twin, keepMatched, nilMatches bool) []record[K] {
		noteMissed(a.want, b.want, nilMatches)
		matched, unmatched := partition(a.want, b.want, nilMatches)
		return keys.perKeyOfBoth(lo.Ternary(keepMatched, matched, unmatched), nil, func(_ K, numbers, _ []int64) []int64 { return numbers })
	}
	timeOf := func(n int64) int64 { return n % 13 }
	asOf := func(a, b Twin, nilMatches bool) []record[K] {
		missedLeft, missedRight := 0, len(b.want)
		defer func() { missed(missedLeft, missedRight) }()
		return keys.perKeyOfBoth(keys.sorted(a.want, timeOf), b.want, func(k K, lefts, rights []int64) []int64 {
			used := map[int]bool{}
			defer func() { missedRight -= len(used) }()
			return lo.Map(lefts, func(n int64, _ int) int64 {
				latest := -1
				for i, m := range rights {
					if timeOf(m) <= timeOf(n) && (latest < 0 || timeOf(m) >= timeOf(rights[latest])) {
						latest = i
					}
				}
				if latest < 0 || keys.isNil(k) && !nilMatches {
					missedLeft++
					return mix(n, absent)
				}
				used[latest] = true
				return mix(n, rights[latest])
			})
		})
	}
	merged := func(a, b Twin, keepLeft, keepRight, nilMatches bool) []record[K] {
		noteMissed(a.want, b.want, nilMatches)
		return keys.perKeyOfBoth(a.want, b.want, func(k K, lefts, rights []int64) []int64 {
			if keys.isNil(k) && !nilMatches {
				return slices.Concat(pairs(lefts, nil, keepLeft, false), pairs(nil, rights, false, keepRight))
			}
			return pairs(lefts, rights, keepLeft, keepRight)
		})
	}
	const small = 5
	broadcast := func(a, b Twin, keepLeft, nilMatches bool) (out []record[K]) {
		noteMissed(a.want, lo.Slice(b.want, 0, small), nilMatches)
		for _, r := range a.want {
			matches := lo.FilterMap(lo.Slice(b.want, 0, small), func(s record[K], _ int) (int64, bool) {
				return s.n, keys.compare(r.key, s.key) == 0 && (nilMatches || !keys.isNil(r.key))
			})
			for _, n := range pairs([]int64{r.n}, matches, keepLeft, false) {
				out = append(out, record[K]{r.key, n})
			}
		}
		return out
	}
	// withRule picks a rule, or none if no nil key is on both sides.
	withRule := func(join func(a, b Twin, nilMatches bool, nils ...chain.NilRule) Twin) operator[K, V] {
		return func(r *rand.Rand, a, b Twin) Twin {
			needsRule := slices.ContainsFunc(a.want, func(x record[K]) bool {
				return keys.isNil(x.key) && slices.ContainsFunc(b.want, func(y record[K]) bool { return keys.compare(x.key, y.key) == 0 })
			})
			switch choice := r.IntN(3); {
			case choice == 0 && !needsRule:
				return join(a, b, false)
			case choice == 1:
				return join(a, b, true, chain.NilMatchesNil)
			}
			return join(a, b, false, chain.NilMatchesNothing)
		}
	}
	return map[string]operator[K, V]{
		"Join": withRule(func(a, b Twin, nilMatches bool, nils ...chain.NilRule) Twin {
			return Twin{a.chain.Join(b.chain, inner, nils...), merged(a, b, false, false, nilMatches)}
		}),
		"LeftJoin": withRule(func(a, b Twin, nilMatches bool, nils ...chain.NilRule) Twin {
			return Twin{a.chain.LeftJoin(b.chain, left, nils...), merged(a, b, true, false, nilMatches)}
		}),
		"RightJoin": withRule(func(a, b Twin, nilMatches bool, nils ...chain.NilRule) Twin {
			return Twin{a.chain.RightJoin(b.chain, right, nils...), merged(a, b, false, true, nilMatches)}
		}),
		"FullJoin": withRule(func(a, b Twin, nilMatches bool, nils ...chain.NilRule) Twin {
			return Twin{a.chain.FullJoin(b.chain, full, nils...), merged(a, b, true, true, nilMatches)}
		}),
		"SemiJoin": withRule(func(a, b Twin, nilMatches bool, nils ...chain.NilRule) Twin {
			return Twin{a.chain.SemiJoin(b.chain, nils...), tested(a, b, true, nilMatches)}
		}),
		"AntiJoin": withRule(func(a, b Twin, nilMatches bool, nils ...chain.NilRule) Twin {
			return Twin{a.chain.AntiJoin(b.chain, nils...), tested(a, b, false, nilMatches)}
		}),
		"AsOfJoin": withRule(func(a, b Twin, nilMatches bool, nils ...chain.NilRule) Twin {
			time := func(v V) int64 { return timeOf(values.number(v)) }
			return Twin{a.chain.AsOfJoin(b.chain, time, time, left, nils...), asOf(a, b, nilMatches)}
		}),
		"BroadcastJoin": withRule(func(a, b Twin, nilMatches bool, nils ...chain.NilRule) Twin {
			return Twin{a.chain.BroadcastJoin(b.chain.Limit(small), inner, nils...), broadcast(a, b, false, nilMatches)}
		}),
		"BroadcastLeftJoin": withRule(func(a, b Twin, nilMatches bool, nils ...chain.NilRule) Twin {
			return Twin{a.chain.BroadcastLeftJoin(b.chain.Limit(small), left, nils...), broadcast(a, b, true, nilMatches)}
		}),
	}
}
