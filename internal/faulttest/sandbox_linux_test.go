package faulttest

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/task"
)

// A sandbox is a folder that holds in, out and tmp.
type sandbox string

// A tree is the contents of files by name. A folder's name ends in a slash.
type tree map[string]string

const customers, orders, regions = 60, 400, 7

func order(i int) (customer string, amount int) { return customerName(i * 7 % customers), i%23 + 1 }

func customerName(i int) string { return fmt.Sprintf("c%02d", i) }

func regionName(customer int) string { return fmt.Sprint("region", customer%regions) }

func newSandbox(t *testing.T) sandbox {
	w := sandbox(lo.Must(filepath.EvalSymlinks(t.TempDir())))
	var plain, packed, places bytes.Buffer
	packer := gzip.NewWriter(&packed)
	for i := range orders {
		customer, amount := order(i)
		if line := fmt.Appendf(nil, "%s\t%d\n", customer, amount); i%4 == 0 {
			lo.Must(packer.Write(line))
		} else {
			plain.Write(line)
		}
	}
	lo.Must0(packer.Close())
	for i := range customers {
		fmt.Fprintf(&places, "%s\t%s\n", customerName(i), regionName(i))
	}
	w.put("in", tree{"orders/a.txt": plain.String(), "orders/b.gz": packed.String(), "customers.txt": places.String()})
	w.put("out", nil)
	w.put("tmp", nil)
	return w
}

func (w sandbox) path(names ...string) string {
	return filepath.Join(string(w), filepath.Join(names...))
}

// put makes a folder hold exactly these files.
func (w sandbox) put(folder string, files tree) {
	lo.Must0(os.RemoveAll(w.path(folder)))
	lo.Must0(os.MkdirAll(w.path(folder), 0o777))
	for name, content := range files {
		lo.Must0(os.MkdirAll(w.path(folder, filepath.Dir(name)), 0o777))
		if !strings.HasSuffix(name, "/") {
			lo.Must0(os.WriteFile(w.path(folder, name), []byte(content), 0o666))
		}
	}
}

// files returns all that is in a folder, hidden or not.
func (w sandbox) files(folder string) tree {
	found, root := tree{}, os.DirFS(w.path(folder))
	lo.Must0(fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case entry.IsDir():
			found[name+"/"] = ""
		default:
			found[name] = string(lo.Must(fs.ReadFile(root, name)))
		}
		return err
	}))
	return found
}

// under returns the part of a tree whose names start with prefix.
func (files tree) under(prefix string) tree {
	return lo.PickBy(files, func(name, _ string) bool { return strings.HasPrefix(name, prefix) })
}

type sale struct {
	Region string
	Total  int
}

// sales is a job with a combiner, a join, a reducer and two outputs. Each price gives other results.
func (w sandbox) sales(price int) chain.Job {
	totals := io.KeyValueInput(w.path("in/orders")).
		MapValues(func(amount string) int { return price * lo.Must(strconv.Atoi(amount)) }).
		Combine(task.Add).
		Join(io.KeyValueInput(w.path("in/customers.txt")), func(_ string, total int, region string) sale { return sale{region, total} })
	byRegion := totals.Map(func(_ string, s sale) (string, int) { return s.Region, s.Total }).
		Reduce(func(region string, totals iter.Seq[int]) iter.Seq2[string, string] {
			return task.Single(region, fmt.Sprint(slices.Collect(totals)))
		})
	return chain.Together(
		totals.Then(io.TextOutput[string, sale](w.path("out/customers"), io.Parts(2))),
		byRegion.Then(io.TextOutput[string, string](w.path("out/regions.txt"), io.SingleFile())),
	)
}

func (w sandbox) runSales(ctx context.Context, price, workers int) (chain.Report, error) {
	return w.sales(price).Execute(ctx, alwaysSpilling(workers, 24<<10), chain.SplitSize(700), chain.TempDir(w.path("tmp")), chain.Overwrite())
}

// salesAt is what the job must write, worked out with plain maps.
func salesAt(price int) tree {
	totals, byRegion := map[string]int{}, map[string][]int{}
	for i := range orders {
		customer, amount := order(i)
		totals[customer] += price * amount
	}
	want := tree{"customers/": "", "customers/_SUCCESS": ""}
	for i := range customers {
		total := totals[customerName(i)]
		want[fmt.Sprint("customers/part-r-0000", 2*i/customers)] += fmt.Sprintf("%s\t%s\t%d\n", customerName(i), regionName(i), total)
		byRegion[regionName(i)] = append(byRegion[regionName(i)], total)
	}
	for _, region := range slices.Sorted(maps.Keys(byRegion)) {
		want["regions.txt"] += fmt.Sprintf("%s\t%v\n", region, byRegion[region])
	}
	return want
}

func spills(report chain.Report) int64 {
	return lo.SumBy(report.Stages, func(stage chain.Stage) int64 { return stage.Spills })
}

// numbers returns the records (i, i) for i below n, or without end if n is negative. One call of a mapper makes them all.
func numbers(n int) chain.Chain[int, int] {
	return chain.Of(chain.Pair[int, int]{}).FlatMap(func(int, int) iter.Seq2[int, int] {
		return func(yield func(int, int) bool) {
			for i := 0; i != n && yield(i, i); i++ {
			}
		}
	})
}

// scatter gives different numbers different keys, in no order.
func scatter(k, v int) (int, int) { return int(uint32(k) * 2654435761), v }
