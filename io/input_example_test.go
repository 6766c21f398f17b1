package io_test

import (
	"context"
	"fmt"
	stdio "io"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

func printRecords[K, V any](records chain.Chain[K, V]) {
	pairs, err := records.Collect(context.Background())
	if err != nil {
		fmt.Println(err)
	}
	for _, pair := range pairs {
		fmt.Printf("%v: %+v\n", pair.Key, pair.Value)
	}
}

func ExampleTextInput() {
	printRecords(io.TextInput("../testdata/inputs/mon.txt"))
	// Output:
	// 0: rain
	// 5: more rain
}

func ExampleAnd() {
	printRecords(io.TextInput("../testdata/inputs/tue.txt", io.And("../testdata/inputs/{mon,tue}.txt")))
	// Output:
	// 0: rain
	// 5: more rain
	// 0: sun
}

func ExamplePartitions() {
	type Weather struct {
		Day, City string // Only the folders have the day.
		Rain      int
	}
	printRecords(io.CSVInput[Weather]("../testdata/inputs/weather", io.Partitions("day", func(day string) bool { return day > "2026-01-01" })))
	// Output:
	// 10: {Day:2026-01-02 City:Oslo Rain:0}
	// 17: {Day:2026-01-02 City:Rome Rain:7}
}

func ExampleEncoding() {
	printRecords(io.TextInput("../testdata/inputs/latin1.txt", io.Encoding("latin1")))
	// Output: 0: café
}

func ExampleMaxRecord() {
	_, err := io.TextInput("../testdata/inputs/mon.txt", io.MaxRecord(4)).Collect(context.Background())
	fmt.Println("refused:", err != nil)
	// Output: refused: true
}

func ExampleKeyValueInput() {
	printRecords(io.KeyValueInput("../testdata/inputs/capitals.tsv"))
	// Output:
	// Peru: Lima
	// Togo: Lomé
}

func ExampleJSONLinesInput() {
	type order struct {
		ID   int64
		Item string `json:"sku"`
	}
	printRecords(io.JSONLinesInput[order]("../testdata/inputs/orders.jsonl"))
	// Output:
	// 0: {ID:9007199254740993 Item:tea}
	// 36: {ID:2 Item:}
}

func ExampleWholeFileInput() {
	printRecords(io.WholeFileInput("../testdata/inputs/{mon,tue}.txt").Map(func(name, text string) (string, int) {
		return name, len(text)
	}))
	// Output:
	// ../testdata/inputs/mon.txt: 15
	// ../testdata/inputs/tue.txt: 4
}

// fixedWidth is a format whose records all have this many bytes.
type fixedWidth int64

func (fixedWidth) Describe() (string, error) { return "FixedWidthInput", nil }

func (w fixedWidth) Cut(_ context.Context, settings chain.Settings, file *io.File) (cuts []io.Cut, _ error) {
	size := max(settings.SplitSize/int64(w), 1) * int64(w)
	for start := int64(0); start < file.Size(); start += size {
		cuts = append(cuts, io.Cut{Start: start, End: min(start+size, file.Size())})
	}
	return cuts, nil
}

func (w fixedWidth) Read(_ context.Context, _ chain.Settings, file *io.File, cut io.Cut, feed *chain.Feed[int64, string]) (bool, error) {
	if err := file.CheckRecord(int64(w)); err != nil {
		return false, err
	}
	var source stdio.Reader = file
	if file.Seekable() {
		source = file.Section(cut.Start, cut.End)
	}
	record := make([]byte, w)
	for offset := cut.Start; offset < cut.End; offset += int64(w) {
		feed.At(offset)
		if _, err := stdio.ReadFull(source, record); err == stdio.EOF {
			break
		} else if err != nil {
			return false, err
		}
		if !feed.Emit(offset, string(record)) {
			return false, nil
		}
	}
	return true, nil
}

func ExampleFileInput() {
	printRecords(io.FileInput("../testdata/inputs/airports.dat", fixedWidth(3)))
	// Output:
	// 0: LIM
	// 3: LFW
	// 6: OSL
}
