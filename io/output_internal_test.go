package io

import (
	"errors"
	"reflect"
	"strconv"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
)

func TestPartNamesSortInOrder(t *testing.T) {
	assert.Equal(t, "part-m-99999", partName(chain.Attempt{Part: 99_999, Parts: 100_000}))
	assert.Equal(t, "part-r-099999", partName(chain.Attempt{Part: 99_999, Parts: 100_001, Shuffled: true}))
	assert.Equal(t, "part-r-100000", partName(chain.Attempt{Part: 100_000, Parts: 100_001, Shuffled: true}))
}

type measuredRow struct {
	Name  string
	Count int64
	Share float64
}

func TestEncodingARecordAllocatesNothing(t *testing.T) {
	text := TextOutput[string, measuredRow]("out")
	for name, output := range map[string]Output[string, measuredRow]{
		"text":        text,
		"partitioned": text.PartitionBy("name", func(key string, _ measuredRow) string { return key }),
		"csv":         CSVOutput[string, measuredRow]("out"),
		"omitting":    CSVOutput[string, measuredRow]("out").PartitionBy("name", func(_ string, row measuredRow) string { return row.Name }),
		"json":        JSONLinesOutput[string, measuredRow]("out"),
	} {
		output.files = output.files.of(reflect.TypeFor[string](), reflect.TypeFor[measuredRow](), chain.KeyOther)
		_, newEncoder := output.choose(output.files, chain.KeyOther)
		encode := lo.Must(newEncoder(chain.Settings{}))
		if output.values != nil {
			encode = segmentEncoder(output, encode)
		}
		block := make([]byte, 0, 1<<20)
		assert.Zero(t, testing.AllocsPerRun(1000, func() { block, _ = encode(block, "key", measuredRow{"name", 1 << 40, 0.25}) }), name)
		assert.NotEmpty(t, block, name)
	}
}

func TestARefusedRecordLeavesItsBlockAsItWas(t *testing.T) {
	output := TextOutput[int, int]("out").PartitionBy("k", func(key, _ int) int { return key })
	encode := segmentEncoder(output, func(block []byte, _, value int) ([]byte, error) {
		block = strconv.AppendInt(block, int64(value), 10)
		return block, lo.Ternary(value < 0, errors.New("negative"), nil)
	})
	block := lo.Must(encode(make([]byte, 0, 100), 1, 5))
	want := string(block)
	for _, key := range []int{1, 2} {
		after, err := encode(block, key, -123456)
		require.Error(t, err)
		assert.Equal(t, want, string(after))
	}
}
