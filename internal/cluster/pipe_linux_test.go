package cluster_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
)

func TestACommandsRunsAreThoseOfOneMachine(t *testing.T) {
	const firstAndCount = `read first; echo $first $(($(wc -l) + 1)); echo reporter:counter:the,runs,1 >&2`
	// 512 of these lines make 16 MiB.
	format := func(_ string, v int64) string { return fmt.Sprintf("%-32767d", v) }
	mapped := numbers(600, 1).Pipe(format, "sh", "-c", firstAndCount)
	reduced := numbers(600, 1).KeyBy(func(v int64) string { return fmt.Sprint(v / 100) }).Limit(550).PipeReduce(format, "sh", "-c", firstAndCount)
	var got []string
	var report chain.Report
	s := newScheduler(t, func(ctx context.Context, on chain.Option, isWorker bool) error {
		observer := chain.Progress(func(r chain.Report) {
			if !isWorker {
				report = r
			}
		})
		pairs, err := mapped.Union(reduced).Union(numbers(0, 1).Pipe(format, "wc", "-l")).Collect(ctx, on, observer)
		if isWorker {
			return err
		}
		for _, p := range pairs {
			got = append(got, p.Value)
		}
		return err
	})
	require.NoError(t, s.drive(t.Context()))
	require.Equal(t, []string{"0 512", "512 88", "0 550", "0"}, got)
	require.Equal(t, map[string]int64{"the,runs": 3}, report.Counters)
}
