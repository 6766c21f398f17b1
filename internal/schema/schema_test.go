package schema

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMatchPrefersTheCloserName(t *testing.T) {
	header := []string{"ID", "id", "user id", "userid", "Größe", "cafe\u0301"}
	columns, err := Match([]string{"id", "ID", "UserID", "GRÖßE", "café", "Id"}, header)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 0, 3, 4, 5, -1}, columns)
	for name, want := range map[string]int{"ID": 0, "UserID": 3, "User Id": 2, "other": -1} {
		got, err := MatchOne(name, header[:4])
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
}

func FuzzISOTime(f *testing.F) {
	f.Add("2024-02-29T23:59:59Z")
	f.Add("1900-02-29")
	f.Fuzz(func(t *testing.T, text string) {
		if got, ok := parsePlainISO(text); ok {
			want, err := time.Parse(time.DateTime, (strings.Replace(text, "T", " ", 1) + " 00:00:00")[:19])
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}
