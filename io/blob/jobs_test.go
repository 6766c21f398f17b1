package blob

import (
	"testing"

	"github.com/thence/thence/io/internal/jobtest"
)

func TestJobs(t *testing.T) {
	onS3Servers(t, func(t *testing.T, s *site) {
		t.Cleanup(func() { registered = newStore() })
		jobtest.Run(t, s.dir, false)
	})
	t.Run("memory", func(t *testing.T) { jobtest.Run(t, "mem://bucket/jobs", false) })
}
