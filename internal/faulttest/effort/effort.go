// Package effort tells tests how hard to try. By default they are quick to build and to run.
// The build tag "thorough", which .ci/run sets, adds the slow ones and gives the rest their full sizes.
package effort

import "testing"

// Size returns full in a thorough run, unless that has -short, and otherwise quick.
func Size(quick, full int) int {
	if Thorough && !testing.Short() {
		return full
	}
	return quick
}

// SkipIfQuick leaves a slow test to thorough runs.
func SkipIfQuick(t testing.TB) {
	t.Helper()
	if !Thorough {
		t.Skip("it needs -tags thorough")
	}
}
