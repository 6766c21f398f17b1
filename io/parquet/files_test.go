package parquet_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
	"github.com/thence/thence/io/parquet"
)

type countRow struct{ N int64 }

func TestAnEndingMayNameTheCodecInsideOrAround(t *testing.T) {
	want := []countRow{{1}, {2}}
	plain := lo.Must(os.ReadFile(saveByLibrary(t, want)))
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	lo.Must(writer.Write(plain))
	require.NoError(t, writer.Close())
	for _, name := range []string{"t.parquet.gzip", "t.parquet.gz", "t.parquet.snappy", "t.zstd"} {
		assert.Equal(t, want, mustRead[countRow](t, save(t, name, plain), chain.SplitSize(10)), name)
	}
	assert.Equal(t, want, mustRead[countRow](t, save(t, "t.parquet.gzip", packed.Bytes())))

	unmarked := save(t, "t.parquet", packed.Bytes())
	require.ErrorContains(t, readError[countRow](t, unmarked), `io.Compression("gzip")`)
	assert.Len(t, lo.Must(parquet.Input[countRow](unmarked, io.Compression("gzip")).Collect(t.Context())), 2)
}

func TestAFileOfNoBytesIsSkippedOnlyInAFinishedFolder(t *testing.T) {
	want := []countRow{{1}}
	dir := filepath.Dir(saveByLibrary(t, want))
	empty := filepath.Join(dir, "empty.parquet")
	require.NoError(t, os.WriteFile(empty, nil, 0o600))
	require.ErrorContains(t, readError[countRow](t, dir), "empty.parquet: the file is empty")
	assert.Len(t, lo.Must(parquet.Input[countRow](dir, io.PlainFiles()).Collect(t.Context())), 1)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "_SUCCESS"), nil, 0o600))
	assert.Equal(t, want, mustRead[countRow](t, dir))
	assert.Equal(t, want, mustRead[countRow](t, dir+"/*"))
	require.ErrorContains(t, readError[countRow](t, empty), "empty.parquet: the file is empty")
}
