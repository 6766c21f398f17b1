package delimited

import (
	"flag"
	"testing"

	"github.com/samber/lo"
)

// TestMain fixes the seed of the property tests, which -rapid.seed can still change.
func TestMain(m *testing.M) {
	lo.Must0(flag.Set("rapid.seed", "1"))
	m.Run()
}
