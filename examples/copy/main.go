// Copy copies a tab-separated file with a header, as rows whose named fields are
// known only when it runs. Nothing is grouped, so nothing is shuffled.
//
//	copy IN OUT
package main

import (
	"context"

	"github.com/thence/thence/chain/job"
	"github.com/thence/thence/io"
)

func main() {
	job.Main("IN OUT", func(ctx context.Context, args []string) error {
		_, err := io.TSVInput[io.Row](args[0], io.Verbatim(), io.KeepHeader()).
			Then(io.TSVOutput[int64, io.Row](args[1])).
			Execute(ctx)
		return err
	})
}
