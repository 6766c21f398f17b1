//go:build thorough

package examples

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	// With this imported, a change to it spoils cached test results.
	_ "github.com/thence/thence/io/parquet"
)

func init() { programs = append(programs, "daily") }

// The sums are worked out from the seven lines of the logs.
func TestDailyLandsRedoesAndReports(t *testing.T) {
	const (
		header = "Day,Path,Requests,Failures,Bytes\n"
		first  = "2026-03-01,/,2,0,1300\n2026-03-01,/cart,1,1,40\n"
		second = "2026-03-02,/,1,0,1200\n2026-03-02,/cart,2,1,950\n"
		redone = "2026-03-02,/cart,1,0,900\n"
		third  = "2026-03-03,/help,1,0,7\n"
	)
	dataset := t.TempDir()
	for _, step := range []struct{ land, want string }{
		{"2026-03-02 logs", second},
		{"2026-03-01 logs", first + second},
		{"2026-03-03 logs", first + second + third},
		{"2026-03-02 logs", first + second + third},
		{"2026-03-02 logs/web2.jsonl", first + redone + third},
		{"2026-03-03 logs/web2.jsonl", first + redone},
	} {
		landed := run(t, inputs, "daily -land "+step.land+" OUT", dataset, nil)
		require.Zero(t, landed.code, landed.stderr)
		assert.Equal(t, result{stdout: header + step.want}, run(t, inputs, "daily -from 2026-03-01 -to 2026-03-07 OUT -", dataset, nil), step.land)
	}
	assert.Equal(t, header+redone, run(t, inputs, "daily -from 2026-03-02 -to 2026-03-02 OUT -", dataset, nil).stdout)
	assert.Equal(t, 2, run(t, inputs, "daily -land yesterday logs OUT", dataset, nil).code)
}
