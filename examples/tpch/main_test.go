//go:build thorough

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
)

func TestRowsAreDuckDBs(t *testing.T) {
	duckDB, generator := os.Getenv("THENCE_DUCKDB"), os.Getenv("THENCE_TPCHGEN")
	if duckDB == "" || generator == "" {
		t.Skip("THENCE_DUCKDB and THENCE_TPCHGEN must name the programs duckdb and tpchgen-cli")
	}
	run := func(t *testing.T, program string, args ...string) {
		printed, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
		require.NoError(t, err, "%s", printed)
	}
	dir := t.TempDir()
	run(t, generator, "parquet", "-s", "0.05", "--row-group-bytes", "1000000", "--output-dir", dir)
	for name, query := range queries {
		t.Run(name, func(t *testing.T) {
			sql := strings.ReplaceAll(string(lo.Must(os.ReadFile("sql/"+name+".sql"))), "@IN@", dir)
			wantFile := filepath.Join(t.TempDir(), "want")
			run(t, duckDB, "-no-init", "-bail", "-c", fmt.Sprintf(`COPY (%s) TO '%s' (FORMAT csv, DELIMITER '\t', HEADER false, QUOTE '')`, sql, wantFile))
			want := string(lo.Must(os.ReadFile(wantFile)))
			require.NotEmpty(t, want)
			for _, options := range [][]chain.Option{{chain.Workers(4)}, {chain.Memory(1 << 20)}} {
				out := filepath.Join(t.TempDir(), "out")
				_, err := query(dir, out).Execute(t.Context(), options...)
				require.NoError(t, err)
				require.Equal(t, want, string(lo.Must(os.ReadFile(filepath.Join(out, "part-r-00000.tsv")))))
			}
		})
	}
}
