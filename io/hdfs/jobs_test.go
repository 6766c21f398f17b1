package hdfs

import (
	"testing"

	"github.com/thence/thence/io/internal/jobtest"
)

func TestJobs(t *testing.T) {
	address, dir := realNameNode(t)
	jobtest.Run(t, "hdfs://"+address+dir, true)
}
