package main

import (
	"iter"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/task"
)

// A message has shares of rank for places in one block.
type message struct {
	To     []uint16
	Shares []float64
}

// send has each node of a block divide its rank among its edges.
func send(_ int64, block iter.Seq[[]node], tiles iter.Seq[tile]) iter.Seq2[int64, message] {
	return func(yield func(int64, message) bool) {
		var shares [blockSize]float64
		for nodes := range block {
			for _, n := range nodes {
				shares[n.Place] = n.Rank / float64(n.Degree)
			}
		}
		for t := range tiles {
			if !yield(t.ToBlock, message{t.To, lo.Map(t.From, func(from uint16, _ int) float64 { return shares[from] })}) {
				return
			}
		}
	}
}

// receive gives a block its next ranks. Its messages always come in one order, so their sums are always the same.
func receive(last totals) func(int64, iter.Seq[[]node], iter.Seq[message]) iter.Seq2[int64, []node] {
	return func(number int64, block iter.Seq[[]node], messages iter.Seq[message]) iter.Seq2[int64, []node] {
		var sums [blockSize]float64
		for m := range messages {
			for i, to := range m.To {
				sums[to] += m.Shares[i]
			}
		}
		nodes := slices.Collect(block)[0]
		for i, n := range nodes {
			rank := 1 - damping + damping*(sums[n.Place]+last.Dangling/last.Nodes)
			nodes[i].Rank, nodes[i].Change = rank, math.Abs(rank-n.Rank)
		}
		return task.Single(number, nodes)
	}
}

// totals are over some nodes. Dangling is the rank of those with no edges out.
type totals struct{ Nodes, Change, Dangling float64 }

func totalsOf(_ int64, nodes []node) (_ int, t totals) {
	for _, n := range nodes {
		t = t.plus(totals{1, n.Change, lo.Ternary(n.Degree == 0, n.Rank, 0)})
	}
	return 0, t
}

func (t totals) plus(u totals) totals {
	return totals{t.Nodes + u.Nodes, t.Change + u.Change, t.Dangling + u.Dangling}
}

func addUp(key int, all iter.Seq[totals]) iter.Seq2[int, totals] {
	var sum totals
	for t := range all {
		sum = sum.plus(t)
	}
	return task.Single(key, sum)
}

// ranks gives a block's IDs, with ranks that sum to 1.
func ranks(all totals) func(int64, []node) iter.Seq2[int64, float64] {
	return func(block int64, nodes []node) iter.Seq2[int64, float64] {
		return func(yield func(int64, float64) bool) {
			for _, n := range nodes {
				if !yield(block<<placeBits|int64(n.Place), n.Rank/all.Nodes) {
					return
				}
			}
		}
	}
}
