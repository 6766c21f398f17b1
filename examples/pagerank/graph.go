package main

import (
	"iter"
	"slices"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/task"
)

// A record costs far more than an addition, so nodes travel in blocks of neighbouring
// IDs, and edges in tiles. The key is the block's number: an ID less its place.
const (
	placeBits = 12
	blockSize = 1 << placeBits
	tileSize  = 1 << 14
)

type edge struct{ From, To int64 }

// A node's Rank is scaled by the number of nodes, so that it starts at 1.
type node struct {
	Place        uint16
	Degree       int64
	Rank, Change float64
}

// A tile has edges from one block to another, as places in those.
type tile struct {
	ToBlock  int64
	From, To []uint16
}

func place(id int64) uint16 { return uint16(id & (blockSize - 1)) }

func tilesOf(edges chain.Chain[int64, edge]) chain.Chain[int64, tile] {
	return edges.Map(func(_ int64, e edge) (edge, [2]uint16) {
		return edge{e.From >> placeBits, e.To >> placeBits}, [2]uint16{place(e.From), place(e.To)}
	}).Reduce(func(blocks edge, places iter.Seq[[2]uint16]) iter.Seq2[int64, tile] {
		return func(yield func(int64, tile) bool) {
			t := tile{ToBlock: blocks.To}
			for p := range places {
				if len(t.To) == tileSize {
					if !yield(blocks.From, t) {
						return
					}
					t.From, t.To = t.From[:0], t.To[:0]
				}
				t.From, t.To = append(t.From, p[0]), append(t.To, p[1])
			}
			yield(blocks.From, t)
		}
	}).SortByKey()
}

// blocksOf finds the nodes, and how many edges leave each.
func blocksOf(links chain.Chain[int64, tile]) chain.Chain[int64, []node] {
	return links.FlatMap(func(block int64, t tile) iter.Seq2[int64, int64] {
		return func(yield func(int64, int64) bool) {
			for i := range t.To {
				if !yield(block<<placeBits|int64(t.From[i]), 1) || !yield(t.ToBlock<<placeBits|int64(t.To[i]), 0) {
					return
				}
			}
		}
	}).Combine(task.Add).Map(func(id, degree int64) (int64, node) {
		return id >> placeBits, node{Place: place(id), Degree: degree, Rank: 1, Change: 1}
	}).Reduce(func(block int64, nodes iter.Seq[node]) iter.Seq2[int64, []node] {
		return task.Single(block, slices.Collect(nodes))
	})
}
