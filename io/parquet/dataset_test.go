package parquet_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFoldersFillFields(t *testing.T) {
	type stored struct{ N *int64 }
	type row struct {
		N     int64
		Day   time.Time
		Cents *int64 `parquet:",decimal(9,2)"`
	}
	dir, file := t.TempDir(), lo.Must(os.ReadFile(saveByLibrary(t, []stored{{new(int64(1))}, {new(int64(2))}})))
	for _, folder := range []string{"n=x/day=2026-01-02/cents=-1.50", "n=x/day=2026-01-03/cents=__HIVE_DEFAULT_PARTITION__"} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, folder), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, folder, "0.parquet"), file, 0o600))
	}
	second, third, cents := *utc("2026-01-02T00:00:00Z"), *utc("2026-01-03T00:00:00Z"), new(int64(-150))
	assert.Equal(t, []row{{1, second, cents}, {2, second, cents}, {1, third, nil}, {2, third, nil}}, mustRead[row](t, dir))
	assert.Equal(t, []dayRow{{third}, {third}}, mustRead[dayRow](t, filepath.Join(dir, "n=x", "day=2026-01-03")))
}
