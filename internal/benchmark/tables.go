package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/samber/lo"
)

// A result has each contestant's measurements.
type result struct {
	benchmark
	runs [][]measurement
}

func (r result) median(contestant int, figure func(measurement) float64) float64 {
	sorted := slices.Sorted(slices.Values(lo.Map(r.runs[contestant], func(m measurement, _ int) float64 { return figure(m) })))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func seconds(m measurement) float64 { return m.seconds }

func (r result) peak(contestant int) string {
	return humanize.IBytes(lo.MaxBy(r.runs[contestant], func(a, b measurement) bool { return a.peak > b.peak }).peak)
}

// fastestPeer returns the contestant that Thence is judged by.
func (r result) fastestPeer() int {
	peers := lo.Filter(lo.Range(len(r.runs)), func(i, _ int) bool { return i > 0 && !r.contestants[i].aside })
	return lo.MinBy(peers, func(a, b int) bool { return r.median(a, seconds) < r.median(b, seconds) })
}

func (r result) speed() float64 { return r.median(r.fastestPeer(), seconds) / r.median(0, seconds) }

const detailsHeader = "| Benchmark | Contestant | Median of %d (s) | Range (s) | Times Thence's | Processor (s) | Peak memory | Output |\n|---|---|--:|--:|--:|--:|--:|--:|\n"

func (r result) printDetails() {
	for i, c := range r.contestants {
		all := lo.Map(r.runs[i], func(m measurement, _ int) float64 { return m.seconds })
		size := r.runs[i][0].size
		fmt.Printf("| %s | %s | %.3f | %.2f–%.2f | %.2f | %.2f | %s | %s |\n", r.name, c.name+lo.Ternary(c.once, ", once", ""),
			r.median(i, seconds), slices.Min(all), slices.Max(all), r.median(i, seconds)/r.median(0, seconds),
			r.median(i, func(m measurement) float64 { return m.processor }), r.peak(i), lo.Ternary(size > 0, humanize.Bytes(size), ""))
	}
}

// printSummary gives a line a job. The serial fraction is the time outside stages of several tasks, as a share
// of processor time. What is serial inside a stage, such as appending to one file, shows as fewer busy cores.
func printSummary(results []result) {
	fmt.Print("\n| Job | Thence (s) | Faster peer (s) | Times as fast | Peak memory | Serial fraction | Busy cores | Size, times DuckDB's |\n|---|--:|--:|--:|--:|--:|--:|--:|\n")
	for _, r := range results {
		var serial, size string
		if r.contestants[0].clock == wallClock {
			serial = fmt.Sprintf("%.1f%%", 100*r.median(0, func(m measurement) float64 { return min((m.wall-m.shared)/m.processor, 1) }))
		}
		if r.converts != "" {
			size = fmt.Sprintf("%.2f", float64(r.runs[0][0].size)/float64(r.runs[1][0].size))
		}
		peer := r.fastestPeer()
		fmt.Printf("| %s | %.2f | %.2f (%s) | %.2f | %s | %s | %.2f | %s |\n", r.name, r.median(0, seconds), r.median(peer, seconds), r.contestants[peer].name,
			r.speed(), r.peak(0), serial, r.median(0, func(m measurement) float64 { return m.processor / m.wall }), size)
		for _, group := range averaged {
			members := lo.Filter(results, func(r result, _ int) bool { return strings.HasPrefix(r.name, group) })
			if len(members) > 1 && members[len(members)-1].name == r.name {
				logs := lo.MeanBy(members, func(r result) float64 { return math.Log(r.speed()) })
				fmt.Printf("| **%s**, geometric mean of %d | | | **%.2f** | | | | |\n", strings.TrimSuffix(group, "/"), len(members), math.Exp(logs))
			}
		}
	}
}
