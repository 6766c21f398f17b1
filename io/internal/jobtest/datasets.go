package jobtest

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/faulttest/effort"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

// Datasets tests what an output may replace, under dir.
func Datasets(t *testing.T, dir string) {
	store, err := vfs.For(t.Context(), dir)
	require.NoError(t, err)
	for name, test := range map[string]func(folder){
		"one-day": testOneDay, "other-shapes": testOtherShapes, "strangers": testStrangers, "other-tools": testOtherTools,
		"tables": testTables, "days-at-once": testDaysAtOnce, "owned": testOwned, "append": testAppend, "appends-at-once": testAppendsAtOnce,
	} {
		t.Run(name, func(t *testing.T) { test(folder{T: t, store: store, dir: vfs.Join(dir, name)}) })
	}
}

// byDay files a word such as "mon:1" under day=mon.
func (f folder) byDay(name string, options ...io.Option) io.Output[int, string] {
	return io.TextOutput[int, string](f.at(name), options...).PartitionBy("day", func(_ int, word string) string { return strings.Split(word, ":")[0] })
}

// overwrite runs a job with -overwrite, and keep runs one without.
func (f folder) overwrite(output io.Output[int, string], text ...string) error {
	_, err := words(text...).Then(output).Execute(f.Context(), chain.Overwrite())
	return err
}

func (f folder) keep(output io.Output[int, string], text ...string) error {
	_, err := words(text...).Then(output).Execute(f.Context())
	return err
}

// words returns what a text output holds, without its keys.
func (f folder) words(name string) string {
	return strings.Join(lo.Map(f.lines(name), func(line string, _ int) string { return line[strings.Index(line, "\t")+1:] }), " ")
}

func (f folder) put(names ...string) {
	for _, name := range names {
		require.NoError(f, f.write(name, "0\told\n"))
	}
}

func testOneDay(f folder) {
	require.NoError(f, f.keep(f.byDay("out", io.ReplacePartitions(), io.Parts(4)), "mon:1", "tue:1", "tue:2", "wed:1"))
	for _, err := range []error{f.overwrite(f.byDay("out"), "tue:3"), f.overwrite(f.byDay("out")), f.keep(f.byDay("out"), "thu:1")} {
		require.ErrorIs(f, err, fs.ErrExist)
		require.ErrorContains(f, err, "io.ReplacePartitions()")
		require.ErrorContains(f, err, "io.ReplaceDataset()")
	}
	assert.Equal(f, "mon:1 tue:1 tue:2 wed:1", f.words("out"))

	require.NoError(f, f.keep(f.byDay("out", io.ReplacePartitions()), "tue:3", "fri:1"))
	require.NoError(f, f.overwrite(f.byDay("out", io.ReplacePartitions())))
	assert.Equal(f, "fri:1 mon:1 tue:3 wed:1", f.words("out"))

	require.NoError(f, f.overwrite(f.byDay("out"), "fri:4", "mon:4", "sat:4", "tue:4", "wed:4"))
	assert.Equal(f, "fri:4 mon:4 sat:4 tue:4 wed:4", f.words("out"))

	require.NoError(f, f.keep(f.byDay("out", io.ReplaceDataset()), "tue:5"))
	require.NoError(f, f.keep(f.byDay("fresh", io.ReplaceDataset()), "sun:1"))
	assert.Equal(f, []string{"fresh/_SUCCESS", "fresh/day=sun/part-r-00000", "out/_SUCCESS", "out/day=tue/part-r-00000"}, f.files(""))
}

func testOtherShapes(f folder) {
	word := func(_ int, word string) string { return word }
	nested := func(options ...io.Option) io.Output[int, string] {
		return f.byDay("out", options...).PartitionBy("word", word)
	}
	require.NoError(f, f.keep(nested(), "mon:1", "mon:2"))
	require.ErrorContains(f, f.overwrite(nested(), "mon:1"), "day=mon/word=mon%3A2")
	before := f.files("")
	for name, output := range map[string]func(...io.Option) io.Output[int, string]{
		"no columns": func(options ...io.Option) io.Output[int, string] {
			return io.TextOutput[int, string](f.at("out"), options...)
		},
		"fewer": func(options ...io.Option) io.Output[int, string] { return f.byDay("out", options...) },
		"more":  func(options ...io.Option) io.Output[int, string] { return nested(options...).PartitionBy("more", word) },
		"others": func(options ...io.Option) io.Output[int, string] {
			return f.byDay("out", options...).PartitionBy("other", word)
		},
		"CSV": func(options ...io.Option) io.Output[int, string] {
			return io.CSVOutput[int, string](f.at("out"), options...).PartitionBy("day", word).PartitionBy("word", word)
		},
		"SequenceFile": func(options ...io.Option) io.Output[int, string] {
			return io.SequenceFileOutput[int, string](f.at("out"), options...).PartitionBy("day", word).PartitionBy("word", word)
		},
	} {
		err := f.overwrite(output(), "mon:1")
		require.ErrorContains(f, err, "io.ReplaceDataset()", name)
		require.NotContains(f, err.Error(), "ReplacePartitions", name)
		require.ErrorContains(f, f.keep(output(io.Append()), "mon:1"), "io.ReplaceDataset()", name)
		require.ErrorContains(f, f.keep(output(io.ReplacePartitions()), "mon:1"), lo.Ternary(name == "no columns", "PartitionBy", "io.ReplaceDataset()"), name)
	}
	assert.Equal(f, before, f.files(""))

	require.NoError(f, f.keep(nested(io.ReplacePartitions()), "mon:1", "mon:1"))
	assert.Equal(f, "mon:1 mon:1 mon:2", f.words("out"))
	require.NoError(f, f.keep(io.TextOutput[int, string](f.at("out"), io.ReplaceDataset()), "flat"))
	require.ErrorContains(f, f.keep(nested(io.ReplacePartitions()), "mon:1"), "other partition columns")
	assert.Equal(f, "flat", f.words("out"))
}

// testStrangers puts files that no job wrote into a dataset.
func testStrangers(f folder) {
	for i, stranger := range []struct {
		name string
		kept bool // by ReplacePartitions, which else refuses
	}{
		{"README.txt", true}, {".git/HEAD", true}, {"day=mon/_notes", true}, {"day=tue/README.txt", true},
		{"day=mon/README.txt", false}, {"day=mon/part-r-00000.bak", false}, {"copy/part-r-00000", false},
	} {
		out := fmt.Sprint("out", i)
		f.put(out+"/_SUCCESS", out+"/day=mon/part-r-00000", out+"/"+stranger.name)
		name, _, _ := strings.Cut(strings.TrimPrefix(stranger.name, "day="), "/")
		require.ErrorContains(f, f.overwrite(f.byDay(out), "mon:1", "tue:1"), name)
		require.ErrorContains(f, f.keep(f.byDay(out, io.ReplaceDataset()), "mon:1"), name)
		err := f.keep(f.byDay(out, io.ReplacePartitions()), "mon:1")
		require.Equal(f, stranger.kept, err == nil, "%s: %v", stranger.name, err)
		assert.Contains(f, f.files(out+"/"), out+"/"+stranger.name)
		assert.Equal(f, lo.Ternary(stranger.kept, "mon:1", "old"), f.words(out+"/day=mon/part-r-00000"))
	}
}

func testOtherTools(f folder) {
	const id = "16130930-14b6-456b-86e9-b58fa68a2764"
	for _, name := range []string{
		"_SUCCESS", "._SUCCESS.crc", "part-00000", ".part-00000.crc", "part-m-00001.lz4", "errors-r-00000.deflate", "part-r-00002/index",
		"part-00000-" + id + "-c000.snappy.parquet", "part-00001-" + id + ".c000.csv.gz", "_common_metadata", ".DS_Store", "._part-00000", "Thumbs.db",
	} {
		f.put("flat/" + name)
	}
	require.NoError(f, f.save(words("new"), "flat", chain.Overwrite()))
	assert.Equal(f, []string{"flat/_SUCCESS", "flat/part-m-00000"}, f.files("flat/"))

	f.put("out/day=New%20York/data_0", "out/day=New%20York/.DS_Store", "out/day=New York/part-00000-"+id+".c000.txt",
		"out/day=New York/.part-00000-"+id+".c000.txt.crc", "out/day=%C3%A9%2Bx/part-0", "out/day=New+York/"+id)
	require.ErrorContains(f, f.overwrite(f.byDay("out"), "New York:1"), "io.ReplacePartitions()")
	require.NoError(f, f.keep(f.byDay("out", io.ReplacePartitions()), "New York:1", "é+x:1"))
	assert.ElementsMatch(f, []string{"out/_SUCCESS", "out/day=New York/part-r-00000.txt", "out/day=New+York/" + id, "out/day=%C3%A9%2Bx/part-r-00000.txt"}, f.files("out/"))

	f.put("running/_temporary/0/part-00000")
	require.ErrorContains(f, f.keep(f.byDay("running", io.ReplacePartitions()), "mon:1"), "_temporary")
}

func testTables(f folder) {
	for name, log := range map[string]string{
		"Delta": "_delta_log/00000000000000000000.json", "Iceberg": "metadata/v1.metadata.json", "Hudi": ".hoodie/hoodie.properties", "_spark_metadata": "_spark_metadata/0",
	} {
		dir := fmt.Sprint("t", len(name))
		f.put(dir+"/day=mon/"+log, dir+"/day=mon/part-00000", dir+"/_SUCCESS")
		before := f.files(dir + "/")
		for _, out := range []string{dir, dir + "/day=mon", dir + "/day=mon/new/deep"} {
			for _, option := range []io.Option{io.Parts(1), io.ReplacePartitions(), io.ReplaceDataset()} {
				require.ErrorContains(f, f.overwrite(f.byDay(out, option), "mon:1"), name, out)
			}
		}
		require.ErrorContains(f, f.overwrite(io.TextOutput[int, string](f.at(dir+"/day=mon/part-00000"), io.SingleFile())), name)
		assert.Equal(f, before, f.files(dir+"/"))
	}
}

func testOwned(f folder) {
	nested := func(options ...io.Option) io.Output[int, string] {
		return f.byDay("out", append(options, io.ReplacePartitions())...).PartitionBy("word", func(_ int, word string) string { return word })
	}
	midweek := io.Partitions("day", func(day string) bool { return day == "tue" || day == "wed" })
	require.NoError(f, f.keep(nested(), "mon:1", "mon:2", "tue:1", "tue:2", "wed:1"))
	require.ErrorContains(f, f.keep(nested(midweek), "mon:3", "tue:3"), "records for "+f.at("out/day=mon/word=mon%3A3"))
	require.NoError(f, f.keep(nested(midweek), "tue:4"))
	assert.Equal(f, "mon:1 mon:2 tue:4", f.words("out"))
	require.NoError(f, f.keep(nested(io.Partitions("word", func(word string) bool { return word == "mon:1" }))))
	assert.Equal(f, "mon:2 tue:4", f.words("out"))
	require.NoError(f, f.keep(nested(io.Partitions("day", func(string) bool { return true }))))
	assert.Equal(f, []string{"out/_SUCCESS"}, f.files(""))
}

// testAppend adds to the files of each tool, in more runs than one digit counts.
func testAppend(f folder) {
	f.put("flat/data_0", "out/day=a%20b/part-00000-16130930-14b6-456b-86e9-b58fa68a2764.c000.txt", "out/day=a%20b/part-r-00007", "out/_metadata", "out/._metadata.crc")
	want := "old"
	for run := range effort.Size(2, 11) {
		text := []string{fmt.Sprint("a b:", run), fmt.Sprint("a b:", run+100)}
		require.NoError(f, f.keep(io.TextOutput[int, string](f.at("flat"), io.Append(), io.Parts(2), io.Compression("gzip")), text...))
		require.NoError(f, f.overwrite(f.byDay("out", io.Append()), text...))
		want += " " + strings.Join(text, " ")
	}
	require.NoError(f, f.keep(f.byDay("out", io.Append())))
	assert.Equal(f, want, f.words("flat"))
	assert.Equal(f, "old "+want, f.words("out/day=a%20b"))
	assert.NotContains(f, strings.Join(f.files("out/"), " "), "_metadata")

	require.NoError(f, f.keep(f.byDay("out", io.ReplacePartitions()), "a b:redone"))
	require.NoError(f, f.keep(f.byDay("out", io.Append()), "a b:late", "c:new"))
	assert.Equal(f, "a b:redone a b:late c:new", f.words("out"))
	require.NoError(f, f.overwrite(f.byDay("out"), "a b:only", "c:only"))
	assert.Equal(f, "a b:only c:only", f.words("out"))
}

// atOnce holds a job for each text back until all have begun.
func (f folder) atOnce(option io.Option, texts ...[]string) {
	var jobs, started sync.WaitGroup
	started.Add(len(texts))
	for _, text := range texts {
		start := sync.OnceFunc(started.Done)
		jobs.Go(func() {
			defer start()
			_, err := words(text...).Filter(func(int, string) bool {
				start()
				started.Wait()
				return true
			}).Then(f.byDay("out", option, io.Parts(len(text)))).Execute(f.Context())
			assert.NoError(f, err)
		})
	}
	jobs.Wait()
	assert.False(f, slices.ContainsFunc(f.files(""), func(name string) bool { return strings.HasPrefix(name, ".") }))
}

func testDaysAtOnce(f folder) {
	f.atOnce(io.ReplacePartitions(), []string{"mon:a"}, []string{"tue:b", "wed:b"}, []string{"tue:c", "tue:c", "wed:c"})
	assert.Contains(f, []string{"mon:a tue:b wed:b", "mon:a tue:c tue:c wed:c"}, f.words("out"))
}

func testAppendsAtOnce(f folder) {
	f.atOnce(io.Append(), []string{"mon:a", "mon:b"}, []string{"mon:c", "mon:d", "tue:c"})
	assert.Contains(f, []string{"mon:a mon:b mon:c mon:d tue:c", "mon:c mon:d mon:a mon:b tue:c"}, f.words("out"))
}
