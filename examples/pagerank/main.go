// Pagerank ranks the nodes of a graph. It shows a loop that runs until it converges:
// the links are read and sorted once, and each round caches its ranks for the next.
//
//	pagerank EDGES OUT
//
// EDGES has a line FROM<TAB>TO of integers for each edge. OUT gets NODE<TAB>RANK, and the ranks sum to 1.
package main

import (
	"context"

	"github.com/samber/lo"

	"github.com/thence/thence/chain/job"
	"github.com/thence/thence/io"
)

const (
	damping = 0.85
	// Once a round changes the ranks by so little in all, they are within 1e-5 of their limit.
	enough = 1e-5 * (1 - damping) / damping
)

func main() {
	job.Main("EDGES OUT", func(ctx context.Context, args []string) error {
		links, releaseLinks, err := tilesOf(io.TSVInput[edge](args[0], io.NoHeader(), io.Comments("#"))).Cache(ctx)
		defer releaseLinks()
		if err != nil {
			return err
		}
		next, releaseLast := blocksOf(links), func() {}
		defer func() { releaseLast() }()
		for {
			blocks, release, err := next.SortByKey().Cache(ctx)
			releaseLast()
			releaseLast = release
			if err != nil {
				return err
			}
			sums, err := blocks.Map(totalsOf).Reduce(addUp).Collect(ctx)
			if err != nil {
				return err
			}
			all := lo.FirstOrEmpty(sums).Value
			if all.Change <= enough*all.Nodes {
				_, err := blocks.FlatMap(ranks(all)).Then(io.TextOutput[int64, float64](args[1])).Execute(ctx)
				return err
			}
			next = blocks.CoGroup(blocks.CoGroup(links, send), receive(all))
		}
	})
}
