package page

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/job/internal/figures"
	"github.com/thence/thence/internal/plan/printable"
)

// The plan is one column of operations, framed stage by stage. An edge to the
// next operation goes straight down. Any other leaves to the right and goes down
// a lane of its own, so that no edge crosses a box, whatever the graph.
const (
	boxLeft, boxWidth, boxHeight = 12, 376, 40
	boxRight                     = boxLeft + boxWidth
	frameWidth                   = boxRight + boxLeft
	boxGap, titleHeight          = 24, 28
	framePadding, frameGap       = 10, 24
	// spine is where straight edges run: to the right of a frame's title.
	spine = 212
	// firstLane leaves room for a label beside a box.
	firstLane, laneGap = frameWidth + 104, 12
	// Edges come in near a box's top and leave near its foot.
	inlet, sideInlet, outlet = 11, 4, 28
)

type drawing struct {
	Width, Height int
	Frames        []frame
	Boxes         []box
	Edges         []edge
}

type frame struct {
	Y, Height   int
	Title, Time string
}

type box struct {
	chain.Operation
	Y int
	// Title, Types and Note are cut to fit.
	Title, Types, Note string
	started            bool
}

type edge struct {
	Path, Class string
	Labels      []edgeLabel
}

type edgeLabel struct {
	X, Y int
	Text string
}

func draw(stages []chain.Stage) drawing {
	d := drawing{Width: frameWidth + 1}
	y := 1
	for i, stage := range stages {
		f := frame{Y: y, Title: fmt.Sprintf("%d  %s", i+1, figures.StageName(stage.Name, 24)), Time: "not run"}
		if !stage.Start.IsZero() {
			f.Time = figures.Time(stage.Time)
		}
		y += titleHeight
		for _, op := range stage.Operations {
			d.Boxes = append(d.Boxes, boxOf(op, y, !stage.Start.IsZero()))
			y += boxHeight + boxGap
		}
		y += framePadding - boxGap
		f.Height, d.Height = y-f.Y, y+1
		d.Frames = append(d.Frames, f)
		y += frameGap
	}
	d.connect()
	return d
}

// svg writes the drawing. Its arrowhead needs an ID that is unique in the page.
func (m *markup) svg(d drawing, arrow string) {
	m.add(`<svg width="%d" height="%d" role="img" aria-label="The plan">`, d.Width, d.Height)
	m.add(`<marker id="%s" markerUnits="userSpaceOnUse" markerWidth="8" markerHeight="8" refX="7" refY="4" orient="auto"><path d="M0 0L8 4L0 8z"/></marker>`, arrow)
	for _, f := range d.Frames {
		m.add(`<rect class="frame" x="0.5" y="%d" width="%d" height="%d" rx="8"/>`, f.Y, frameWidth, f.Height)
		m.add(`<text class="name" x="%d" y="%d">%s</text><text class="end" x="%d" y="%[2]d">%[5]s</text>`, boxLeft, f.Y+19, f.Title, boxRight, f.Time)
	}
	for _, b := range d.Boxes {
		m.add(`<g class="%s" transform="translate(%d %d)"><title>%s (%s, %s) at %s</title>`, b.Role, boxLeft, b.Y, b.Name, b.Key, b.Value, b.Site)
		m.add(`<rect width="%d" height="%d" rx="5"/>`, boxWidth, boxHeight)
		role := lo.Ternary(b.Role == "combine", "combine, shuffle", b.Role)
		m.add(`<text class="name" x="10" y="17">%s</text><text class="role end" x="%d" y="17">%s</text>`, b.Title, boxWidth-10, role)
		m.add(`<text class="types" x="10" y="32">%s</text><text class="end" x="%d" y="32">%s</text></g>`, b.Types, boxWidth-10, b.Note)
	}
	for _, e := range d.Edges {
		m.add(`<path class="edge %s" d="%s" marker-end="url(#%s)"/>`, e.Class, e.Path, arrow)
		for _, label := range e.Labels {
			m.add(`<text class="carried" x="%d" y="%d">%s</text>`, label.X, label.Y, label.Text)
		}
	}
	m.add(`</svg>`)
}

func boxOf(op chain.Operation, y int, started bool) box {
	b := box{Operation: op, Y: y, Title: printable.Cut(op.Name, 34), Note: op.Site, started: started}
	switch {
	case op.Role == "output" && started:
		b.Note = "wrote " + figures.Bytes(op.Bytes)
	case op.Trapped > 0:
		b.Note = figures.Count(op.Trapped) + " trapped"
	}
	b.Note = printable.Cut(b.Note, 20)
	b.Types = printable.Cut("("+op.Key+", "+op.Value+")", 52-len([]rune(b.Note)))
	return b
}

func (d *drawing) connect() {
	var lanes []int // the last box that each lane reaches
	// targets are the boxes that each operation leads to, by its ID.
	targets := map[int][]int{}
	for to, target := range d.Boxes {
		for _, id := range lo.Uniq(slices.Concat(target.From, target.Sides)) {
			targets[id] = append(targets[id], to)
		}
	}
	for from, source := range d.Boxes {
		labelled := false
		for _, to := range targets[source.ID] {
			target := d.Boxes[to]
			side := !slices.Contains(target.From, source.ID)
			e := edge{Class: lo.If(side, "side").ElseIf(stores(source.Operation), "stored").Else("")}
			records, bytes, known := carried(source, target)
			if to == from+1 {
				e.Path = fmt.Sprintf("M%d %dV%d", spine, source.Y+boxHeight, target.Y-1)
				if known {
					y := source.Y + boxHeight + 16 + lo.Ternary(target.Y-source.Y > boxHeight+boxGap, framePadding, 0)
					e.Labels = []edgeLabel{{spine + 10, y, figures.Flow(records, bytes)}}
				}
				d.Edges = append(d.Edges, e)
				continue
			}
			lane := slices.IndexFunc(lanes, func(end int) bool { return end <= from })
			if lane < 0 {
				lane, lanes = len(lanes), append(lanes, 0)
			}
			lanes[lane] = to
			x := firstLane + lane*laneGap
			d.Width = max(d.Width, x+laneGap)
			e.Path = fmt.Sprintf("M%d %dH%dq6 0 6 6V%dq0 6 -6 6H%d", boxRight, source.Y+outlet, x-6, target.Y+lo.Ternary(side, sideInlet, inlet)-6, boxRight+1)
			// Edges that leave one box share their start, and the same records.
			if known && !labelled {
				e.Labels, labelled = []edgeLabel{{frameWidth + 5, source.Y + outlet - 4, figures.Of(records, "record")}}, true
				if bytes > 0 {
					e.Labels = append(e.Labels, edgeLabel{frameWidth + 5, source.Y + outlet + 13, figures.Bytes(bytes)})
				}
			}
			d.Edges = append(d.Edges, e)
		}
	}
}

// carried returns what went along an edge. Records have a size only where they are read or stored.
func carried(source, target box) (records, bytes int64, known bool) {
	switch {
	case !source.started || source.Role == "side":
		return 0, 0, false
	case target.Role == "trap":
		return target.In, 0, true
	case source.Role == "input" || stores(source.Operation):
		return source.Out, source.Bytes, true
	case target.Role == "output" || stores(target.Operation):
		return target.In, lo.Ternary(target.In == target.Out && target.Role != "combine", target.Bytes, 0), true
	}
	return source.Out, 0, true
}

// stores reports whether an operation keeps its records for a later stage.
func stores(op chain.Operation) bool {
	return op.Role == "shuffle" || op.Role == "combine" || op.Role == "buffer"
}
