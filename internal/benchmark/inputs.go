package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A generator appends the ith row of an input.
type generator func(row []byte, i int) []byte

// An input is so many rows, or else so many bytes, from a seeded generator.
type input struct {
	rows, bytes int
	start       func(*rand.Rand) (generator, error)
}

const movies = 60_000

var inputs = map[string]input{
	"zipf":          {bytes: 500e6, start: zipfText},
	"zipf-x10":      {bytes: 5000e6, start: zipfText},
	"prose":         {bytes: 300e6, start: prose},
	"book":          {bytes: 1200e3, start: prose},
	"lines":         {rows: 10e6, start: stateless(randomLine)},
	"requests":      {rows: 2000, start: stateless(randomLine)},
	"lines-x10":     {rows: 100e6, start: stateless(randomLine)},
	"ratings":       {rows: 25e6, start: stateless(rating)},
	"movies":        {rows: movies, start: stateless(movie)},
	"hits":          {rows: 20e6, start: stateless(hit)},
	"log.jsonl":     {rows: 1.5e6, start: stateless(request)},
	"sales.csv":     {rows: 10e6, start: stateless(sale)},
	"sales-1m.csv":  {rows: 1e6, start: stateless(sale)},
	"customers.csv": {rows: customers, start: stateless(customer)},
	"edges":         {rows: 3e6, start: stateless(edge)},
	"distinct": {rows: 20e6, start: stateless(func(r *rand.Rand, row []byte, _ int) []byte {
		return strconv.AppendUint(row, r.Uint64(), 36)
	})},
	"equal": {rows: 50e6, start: stateless(func(_ *rand.Rand, row []byte, _ int) []byte {
		return append(row, "always-the-same"...)
	})},
	"sorted": {rows: 20e6, start: stateless(func(_ *rand.Rand, row []byte, i int) []byte {
		return fmt.Appendf(row, "key%012d", i)
	})},
	"urls": {rows: 10e6, start: stateless(func(r *rand.Rand, row []byte, _ int) []byte {
		n := r.IntN(5e6)
		return fmt.Appendf(row, "https://www.example.com/catalogue/departments/household/%d/item?id=%d", n%97, n)
	})},
}

// derived gives the command that makes an input, from another if it names one.
var derived = map[string]struct {
	from    string
	command func(from, to string) []string
}{
	"log.jsonl.gz":  {"log.jsonl", func(from, to string) []string { return []string{"sh", "-c", `gzip <"$0" >"$1"`, from, to} }},
	"sales.parquet": {"sales.csv", func(from, to string) []string { return duckCommand(peerSQL("toparquet"), []string{from}, to) }},
	"customers.parquet": {"customers.csv", func(from, to string) []string {
		return duckCommand("COPY (FROM '@IN@') TO '@OUT@' (FORMAT parquet)", []string{from}, to)
	}},
	"days": {"sales.parquet", func(from, to string) []string {
		return duckCommand("COPY (SELECT *, id // 10001 AS day FROM '@IN@') TO '@OUT@' (FORMAT parquet, PARTITION_BY (day))", []string{from}, to)
	}},
	"texts": {"zipf", inDays},
	"logs":  {"log.jsonl", inDays},
	"tpch3": {"", func(_, to string) []string {
		return []string{filepath.Join(*peersDir, "bin", "tpchgen-cli"), "parquet", "-s", "3", "--output-dir", to}
	}},
}

func inDays(from, to string) []string {
	return []string{"sh", "-c", `mkdir "$1" && split -d -n l/31 "$0" "$1/"`, from, to}
}

// ensureInput makes an input in a process of its own, as a child's peak memory starts from its parent's.
func ensureInput(ctx context.Context, name string) (path string, err error) {
	path = filepath.Join(*workDir, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	recipe, ok := derived[name]
	if !ok {
		_, err = output(ctx, os.Args[0], "-dir", *workDir, "-prose", *proseFile, "-generate", name)
		return path, err
	}
	var from string
	if recipe.from != "" {
		from, err = ensureInput(ctx, recipe.from)
	}
	if err := errors.Join(err, os.RemoveAll(path+".part")); err != nil {
		return "", err
	}
	if _, err := output(ctx, recipe.command(from, path+".part")...); err != nil {
		return "", err
	}
	return path, os.Rename(path+".part", path)
}

func stateless(row func(*rand.Rand, []byte, int) []byte) func(*rand.Rand) (generator, error) {
	return func(r *rand.Rand) (generator, error) {
		return func(b []byte, i int) []byte { return row(r, b, i) }, nil
	}
}

func (in input) write(path string) error {
	next, err := in.start(rand.New(rand.NewPCG(1, 2)))
	if err != nil {
		return err
	}
	f, err := os.Create(path + ".part")
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 1<<20)
	var row []byte
	for i, size := 0, 0; i < in.rows || size < in.bytes; i++ {
		row = append(next(row[:0], i), '\n')
		size += len(row)
		_, _ = w.Write(row) // Flush reports it.
	}
	if err := errors.Join(w.Flush(), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// zipf returns a number below n, each about as likely as one over its rank.
func zipf(r *rand.Rand, n int) int {
	return min(n-1, int(math.Exp(r.Float64()*math.Log(float64(n+1))))-1)
}

// zipfText makes lines of twelve words out of a million, the commoner ones shorter.
func zipfText(r *rand.Rand) (generator, error) {
	var words []string
	for seen := map[string]bool{}; len(words) < 1e6; {
		word := make([]byte, 2+len(strconv.Itoa(len(words)))*2/3+r.IntN(4))
		for i := range word {
			word[i] = byte('a' + r.IntN(26))
		}
		if !seen[string(word)] {
			seen[string(word)], words = true, append(words, string(word))
		}
	}
	return func(row []byte, _ int) []byte {
		for range 12 {
			row = append(append(row, words[zipf(r, len(words))]...), ' ')
		}
		return row[:len(row)-1]
	}, nil
}

// prose repeats the text that -prose names, with its white space made plain, as the peer splits at spaces only.
func prose(*rand.Rand) (generator, error) {
	text, err := os.ReadFile(*proseFile)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(strings.NewReplacer("\ufeff", "", "\x01", "", "\x00", "").Replace(strings.ToValidUTF8(string(text), "")), "\n")
	return func(row []byte, i int) []byte {
		return append(row, strings.Join(strings.Fields(lines[i%len(lines)]), " ")...)
	}, nil
}

func randomLine(r *rand.Rand, row []byte, _ int) []byte {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	for range 11 {
		for bits, n := r.Uint64(), 0; n < 9; bits, n = bits>>6, n+1 {
			row = append(row, alphabet[bits&63])
		}
	}
	return row
}

// edge links one of half a million nodes to a neighbour, or to a popular one. A tenth have no edges out.
func edge(r *rand.Rand, row []byte, _ int) []byte {
	const nodes = 500_000
	from, to := r.IntN(nodes/10*9), int(int64(zipf(r, nodes))*7919%nodes)
	if r.IntN(10) < 6 {
		to = from + 1 + r.IntN(50)
	}
	return fmt.Appendf(row, "%d\t%d", from, to)
}

func rating(r *rand.Rand, row []byte, _ int) []byte {
	id := r.IntN(movies)
	return fmt.Appendf(row, "%d\t%d\t%d\t%d", 1+r.IntN(160_000), 1+id, 5-r.IntN(2+id%4), 800_000_000+r.IntN(700_000_000))
}

func movie(r *rand.Rand, row []byte, i int) []byte {
	released := time.Date(1920+r.IntN(100), time.Month(1+r.IntN(12)), 1+r.IntN(28), 0, 0, 0, 0, time.UTC)
	return fmt.Appendf(row, "%d|Movie %d (%d)|%s", i+1, i+1, released.Year(), released.Format("02-Jan-2006"))
}

// hit makes a view by one of a million users, in one of that user's four two-hour visits in a month.
func hit(r *rand.Rand, row []byte, _ int) []byte {
	const month = 30 * 86400
	user := r.IntN(1e6)
	visit := (user*7919 + r.IntN(4)*611_953) % month
	return fmt.Appendf(row, "user%d\t%d\t/page/%d", user, 1_700_000_000+visit+r.IntN(7200), zipf(r, 100_000))
}
