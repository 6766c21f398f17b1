//go:build stress

package faulttest

import (
	"cmp"
	"context"
	byteorder "encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
)

// A record's N is its place in the input, and decides its key and its load. Operators leave their results in Sum.
type record[L any] struct {
	N, Sum int64
	Load   L
}

// A box has a load behind a map, a slice and pointers.
type box struct {
	Named map[string]*piece
	List  []*piece
}

type piece struct{ Text string }

// A load is how a type holds a text.
type load[K, L any] struct {
	key  func(int64) K
	of   func(text string) L
	text func(L) string
}

func textKey(k int64) string { return "key" + strconv.FormatInt(1e9+k, 10) }

var (
	noLoad   = load[int64, bool]{func(k int64) int64 { return k }, func(string) bool { return true }, func(bool) string { return "" }}
	textLoad = load[string, string]{textKey, func(text string) string { return text }, func(text string) string { return text }}
	boxLoad  = load[string, *box]{
		textKey,
		func(text string) *box {
			return &box{map[string]*piece{"start": {text[:len(text)/2]}}, []*piece{{text[len(text)/2:]}}}
		},
		func(b *box) string { return b.Named["start"].Text + b.List[0].Text },
	}
)

// filler returns the nth record's text, which compresses little. Its size is a multiple of 8.
func filler(n int64, size int) string {
	text := make([]byte, size)
	for i := 0; i < size; i += 8 {
		byteorder.LittleEndian.PutUint64(text[i:], fillerWord(n, i))
	}
	return unsafe.String(unsafe.SliceData(text), size)
}

func fillerWord(n int64, at int) uint64 {
	return mix(uint64(n)<<32+uint64(at))&0x0f0f0f0f0f0f0f0f + 0x6161616161616161
}

// A shape is so many records, and the size of each one's text.
type shape struct {
	name    string
	records int64
	size    func(n int64) int
	cross   func(crossing) stressCase
}

var shapes = []shape{
	{"tiny", 2_000_000, func(int64) int { return 0 }, noLoad.stressCase},
	{"lines", 600_000, func(int64) int { return 200 }, textLoad.stressCase},
	{"huge", 128, func(int64) int { return mib }, textLoad.stressCase},
	{"growing", 201_800, growing, textLoad.stressCase},
	{"boxed", 200_000, func(int64) int { return 600 }, boxLoad.stressCase},
	{"huge-boxed", 128, func(int64) int { return mib }, boxLoad.stressCase},
	{"growing-boxed", 201_800, growing, boxLoad.stressCase},
}

// growing values are small for long enough to mislead any estimate, and then up to 144 KB.
func growing(n int64) int { return 16 + 80*int(max(n-200_000, 0)) }

// A skew gives the nth of so many records a key below their number.
type skew struct {
	name string
	key  func(n, records int64) int64
}

var skews = []skew{
	{"one-key", func(_, _ int64) int64 { return 0 }},
	{"few-keys", func(n, _ int64) int64 { return int64(mix(uint64(n)) % 50) }},
	{"zipf", func(n, records int64) int64 {
		return int64(math.Pow(float64(records), float64(mix(uint64(n))>>11)/(1<<53))) - 1
	}},
	{"hot-then-distinct", func(n, records int64) int64 { return lo.Ternary(n < records/2, 0, n) }},
	{"scattered", func(n, records int64) int64 { return int64(mix(uint64(n)) % uint64(records)) }},
	{"rising", func(n, _ int64) int64 { return n }},
}

var (
	formats = []string{"text", "text.gz", "csv", "csv.zst", "jsonl", "jsonl.gz", "parquet", "partitioned.parquet", "partitioned.csv.zst"}
	sources = append([]string{"made"}, formats...)
	sinks   = append([]string{"collect", "all", "several"}, formats...)
	// several are the formats that the sink of that name writes at once.
	several = []string{"text", "csv.zst", "jsonl.gz", "parquet"}
)

// A crossing is one choice of each.
type crossing struct {
	shape
	skew         skew
	operator     operator
	source, sink string
}

func (c crossing) key(n int64) int64 { return c.skew.key(n, c.records) }

// crossedCases has every operator meet every shape. The other choices are dealt, so that each comes about as often as any other.
func crossedCases(r *rand.Rand, operators []operator) (cases []stressCase) {
	nextSkew, nextSource, nextSink := dealer(r, skews), dealer(r, sources), dealer(r, sinks)
	nextBudget, nextWorkers, nextExecutions := dealer(r, []int64{16, 32, 64}), dealer(r, []int{2, 2, 8}), dealer(r, []int{1, 1, 1, 1, 1, 3})
	nextQuick := dealer(r, operators)
	for _, s := range shapes {
		quick := nextQuick().name
		for _, op := range operators {
			x := crossing{s, nextSkew(), op, cmp.Or(*source, nextSource()), cmp.Or(*sink, nextSink())}
			c := s.cross(x)
			c.budget, c.workers, c.executions = nextBudget(), nextWorkers(), nextExecutions()
			if strings.HasPrefix(s.name, "huge") {
				// No execution waits for another, so each may have one oversized record in hand.
				c.budget *= int64(c.executions)
			}
			c.quick = op.name == quick && c.executions == 1
			c.name = fmt.Sprintf("%s/%s,%s,%s-to-%s,%dMiB,%d-workers,%d-at-once", s.name, op.name, x.skew.name, x.source, x.sink, c.budget, c.workers, c.executions)
			cases = append(cases, c)
		}
	}
	return cases
}

func dealer[T any](r *rand.Rand, choices []T) func() T {
	var left []int
	return func() T {
		if len(left) == 0 {
			left = r.Perm(len(choices))
		}
		next := left[0]
		left = left[1:]
		return choices[next]
	}
}

// A trial is a crossing with its types.
type trial[K, L any] struct {
	crossing
	load load[K, L]
}

func (l load[K, L]) stressCase(x crossing) stressCase {
	c := trial[K, L]{x, l}
	stress := stressCase{prepare: c.prepare, run: c.run, want: x.want}
	if x.sink != "collect" && x.sink != "all" {
		stress.readBack = c.readBack
	}
	return stress
}

func (c crossing) want() digest {
	results := c.operator.reference(c, lo.Times(int(c.records), func(n int) entry { return entry{key: c.key(int64(n)), n: int64(n)} }))
	if c.sink == "collect" {
		results = lo.Filter(results, func(e entry, _ int) bool { return c.collected(e.n) })
	}
	d := digestOf(results)
	if strings.HasPrefix(c.sink, "partitioned") {
		d.InOrder = 0
	}
	return d
}

// collected picks a few records, since the result of Collect is outside the budget.
func (c crossing) collected(n int64) bool { return n%1000 == 0 || n == c.records-1 }

// made returns every stepth record below a number, with no keys yet.
func (c trial[K, L]) made(below, step int64) chain.Chain[int64, record[L]] {
	const tasks = 16
	return chain.Of(lo.Times(tasks, func(i int) chain.Pair[int, int] { return chain.Pair[int, int]{Key: i} })...).
		FlatMap(func(task, _ int) iter.Seq2[int64, record[L]] {
			return func(yield func(int64, record[L]) bool) {
				for n := below * int64(task) / tasks; n < below*int64(task+1)/tasks; n++ {
					if n%step == 0 && !yield(n, record[L]{N: n, Load: c.load.of(filler(n, c.size(n)))}) {
						return
					}
				}
			}
		})
}

func (c trial[K, L]) prepare(t *testing.T, w sandbox, _ child) {
	if _, err := os.Stat(w.path("in", c.source)); err == nil || c.source == "made" {
		return
	}
	// The partitions follow each other, so that the records keep their order.
	_, err := c.write(c.made(c.records, 1), w.path("in"), c.source, func(n int64) int64 { return 100 + n*20/c.records }).Execute(t.Context())
	require.NoError(t, err)
}

func (c trial[K, L]) run(ctx context.Context, w sandbox, out string, options []chain.Option) (d digest, _ error) {
	records := c.made(c.records, 1)
	if c.source != "made" {
		records = c.read(w.path("in"), c.source)
	}
	if strings.HasPrefix(c.operator.name, "resumed-") {
		options = append(slices.Clip(options), chain.Resume(out+"-state"))
	}
	results := c.applyFurther(ctx, records.Map(func(_ int64, r record[L]) (K, record[L]) { return c.load.key(c.key(r.N)), r }), out, options).
		Map(func(_ K, r record[L]) (int64, record[L]) { return r.N, r })
	switch c.sink {
	case "collect":
		kept, err := results.Filter(func(n int64, _ record[L]) bool { return c.collected(n) }).Collect(ctx, options...)
		for _, pair := range kept {
			c.note(&d, pair.Value)
		}
		return d, err
	case "all":
		return c.digest(ctx, results, options...)
	}
	_, err := chain.Together(lo.Map(c.written(), func(format string, _ int) chain.Job {
		return c.write(results, out, format, func(n int64) int64 { return int64(mix(uint64(n)) % 40) })
	})...).Execute(ctx, options...)
	return d, err
}

func (c crossing) written() []string {
	return lo.Ternary(c.sink == "several", several, []string{c.sink})
}

func (c trial[K, L]) readBack(t *testing.T, out string) digest {
	digests := lo.Map(c.written(), func(format string, _ int) digest {
		d, err := c.digest(t.Context(), c.read(out, format))
		require.NoError(t, err)
		if strings.HasPrefix(format, "partitioned") {
			d.InOrder = 0
		}
		return d
	})
	require.Len(t, lo.Uniq(digests), 1)
	return digests[0]
}

func (c trial[K, L]) digest(ctx context.Context, records chain.Chain[int64, record[L]], options ...chain.Option) (d digest, _ error) {
	for pair, err := range records.All(ctx, options...) {
		if err != nil {
			return d, err
		}
		c.note(&d, pair.Value)
	}
	return d, nil
}

// note adds a record to a digest, and panics unless it has its own load.
func (c trial[K, L]) note(d *digest, r record[L]) {
	text := c.load.text(r.Load)
	if last := c.size(r.N) - 8; len(text) != last+8 || last >= 0 && byteorder.LittleEndian.Uint64([]byte(text[last:])) != fillerWord(r.N, last) {
		panic(fmt.Sprintf("record %d has a wrong load of %d bytes", r.N, len(text)))
	}
	d.add(r.N, r.Sum)
}

// write puts records in the folder that has a format's name. Text and CSV hold a load as its text.
func (c trial[K, L]) write(records chain.Chain[int64, record[L]], dir, format string, partition func(n int64) int64) chain.Job {
	path, options := dir+"/"+format, []io.Option(nil)
	for ending, codec := range map[string]string{".gz": "gzip", ".zst": "zstd"} {
		if strings.HasSuffix(format, ending) {
			options = append(options, io.Compression(codec))
		}
	}
	flat := records.Map(func(n int64, r record[L]) (int64, record[string]) {
		return n, record[string]{r.N, r.Sum, c.load.text(r.Load)}
	})
	switch {
	case strings.Contains(format, "text"):
		return flat.Then(io.TextOutput[int64, record[string]](path, options...))
	case strings.Contains(format, "csv"):
		return flat.Then(partitioned(io.CSVOutput[int64, record[string]](path, options...), format, partition))
	case strings.Contains(format, "jsonl"):
		return records.Then(io.JSONLinesOutput[int64, record[L]](path, options...))
	}
	return records.Then(partitioned(parquet.Output[int64, record[L]](path), format, partition))
}

func partitioned[V any](output io.Output[int64, V], format string, partition func(n int64) int64) io.Output[int64, V] {
	if !strings.HasPrefix(format, "partitioned") {
		return output
	}
	return output.PartitionBy("part", func(n int64, _ V) int64 { return partition(n) })
}

func (c trial[K, L]) read(dir, format string) chain.Chain[int64, record[L]] {
	path := dir + "/" + format
	switch {
	case strings.Contains(format, "text"):
		return io.TextInput(path).MapValues(func(line string) record[L] {
			cells := strings.SplitN(line, "\t", 4)
			n, nErr := strconv.ParseInt(cells[1], 10, 64)
			sum, sumErr := strconv.ParseInt(cells[2], 10, 64)
			lo.Must0(cmp.Or(nErr, sumErr))
			return record[L]{n, sum, c.load.of(cells[3])}
		})
	case strings.Contains(format, "csv"):
		return io.CSVInput[record[string]](path).MapValues(func(r record[string]) record[L] { return record[L]{r.N, r.Sum, c.load.of(r.Load)} })
	case strings.Contains(format, "jsonl"):
		return io.JSONLinesInput[record[L]](path)
	}
	return parquet.Input[record[L]](path)
}
