package io_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

// numberedLines returns lines that hold their own numbers, with every kind of ending.
func numberedLines(count int) string {
	var text strings.Builder
	for n := 1; n <= count; n++ {
		text.WriteString(strconv.Itoa(n) + []string{"\n", "\r\n", "\r"}[n%3])
	}
	return text.String()
}

func checkLineNumbers(lines chain.Chain[int64, string]) chain.Chain[int64, string] {
	return lines.Try(func(c *chain.Context, offset int64, line string, emit func(int64, string)) error {
		if strconv.FormatInt(c.Line(), 10) != line {
			return fmt.Errorf("line %s is called line %d", line, c.Line())
		}
		emit(offset, line)
		return nil
	})
}

func TestEveryLineNumberCostsOneMoreRead(t *testing.T) {
	const count = 100_000
	text := numberedLines(count)
	var read atomic.Int64
	ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
		read.Add(int64(len(op.Data)))
		return nil
	})
	got, err := checkLineNumbers(io.TextInput(inputFile(t, "in", text))).Collect(ctx, chain.SplitSize(10_000), chain.Workers(4))
	require.NoError(t, err)
	assert.Len(t, got, count)
	assert.Less(t, read.Load(), int64(3*len(text)))
}

func TestOneInputExecutedSideBySide(t *testing.T) {
	text := numberedLines(200)
	input := checkLineNumbers(io.TextInput(inputFolder(t, "a", text, "b", "\ufeff"+text, "c.gz", gzipOf(text))))
	var executions sync.WaitGroup
	for _, size := range []int64{3, 10, 100, 10_000} {
		executions.Go(func() {
			got, err := input.Collect(t.Context(), chain.SplitSize(size))
			assert.NoError(t, err)
			assert.Len(t, got, 600)
		})
	}
	executions.Wait()
}

func TestBadLinesGoToATrap(t *testing.T) {
	path := inputFile(t, "in", "1\n\xff\t2\n3\nfour\n5")
	good, bad := io.JSONLinesInput[int](path).Trap(2)
	for size := range int64(16) {
		assert.Equal(t, []int{1, 3, 5}, inputValues(t, good, chain.SplitSize(size+1)))
		assert.Equal(t, []string{"2 2 \xff\t2", "8 4 four"}, inputValues(t, bad.Map(func(place chain.Place, bad chain.Bad) (string, string) {
			return place.File, fmt.Sprintf("%d %d %s", place.Offset, bad.Line, bad.Record)
		}), chain.SplitSize(size+1)))
	}
}

func TestALimitStopsWithinPackedFiles(t *testing.T) {
	dir := inputFolder(t, "a", "1\n2\n", "b.gz", "not gzip")
	assert.Equal(t, []string{"1"}, inputValues(t, io.TextInput(dir).Limit(1)))
}
