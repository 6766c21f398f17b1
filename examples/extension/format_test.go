package extension

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func fileOf(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "in")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAFormatIsSplitAndCompressed(t *testing.T) {
	var shuffled, sorted strings.Builder
	for i := range 101 {
		fmt.Fprintf(&shuffled, "%010d%090d", i*7%101, i*7%101+1)
		fmt.Fprintf(&sorted, "%010d%090d", i, i+1)
	}
	packed, plain := filepath.Join(t.TempDir(), "sorted.gz"), filepath.Join(t.TempDir(), "sorted.bin")

	report := must(io.FileInput(fileOf(t, shuffled.String()), SortInput{}).SortByKey().
		Then(io.FileOutput(packed, SortOutput{}, io.SingleFile())).Execute(t.Context(), chain.SplitSize(1050)))
	must(io.FileInput(packed, SortInput{}).Then(io.FileOutput(plain, SortOutput{}, io.SingleFile())).Execute(t.Context()))

	if tasks := report.Stages[0].Tasks; tasks < 10 {
		t.Errorf("the file was read by %d tasks", tasks)
	}
	if !strings.HasPrefix(string(must(os.ReadFile(packed))), "\x1f\x8b") {
		t.Error("the output is not gzip")
	}
	if got := string(must(os.ReadFile(plain))); got != sorted.String() {
		t.Errorf("got %q", got)
	}
}

func TestAShortRecordGoesToTheTrap(t *testing.T) {
	_, bad := io.FileInput(fileOf(t, strings.Repeat("x", 2*recordSize)+"rest"), SortInput{}).Trap(1)
	got := must(bad.Collect(t.Context(), chain.SplitSize(1)))
	if len(got) != 1 || got[0].Key.Offset != 2*recordSize || got[0].Value.Record != "rest" {
		t.Errorf("got %+v", got)
	}
}
