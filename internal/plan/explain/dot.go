package explain

import (
	"fmt"
	"strings"

	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/plan/printable"
)

// DOT draws each stage as a cluster of operations. Edges that leave a shuffle
// are bold, and those that carry a side's value are dashed.
func DOT(p *plan.Plan) string {
	var b strings.Builder
	b.WriteString(`digraph plan {
	graph [fontname="Helvetica", fontsize=12, labeljust=l, style=rounded, color=gray60]
	node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", fillcolor=white]
	edge [fontname="Helvetica", fontsize=10]
`)
	for _, stage := range p.Stages {
		fmt.Fprintf(&b, "\tsubgraph cluster_%d {\n\t\tlabel=%s\n", stage.ID, label(title(stage)))
		for _, op := range stage.Ops {
			fmt.Fprintf(&b, "\t\top%d [label=%s%s]\n", op.ID, label(op.Name(), types(op), action(op)+" at "+op.Site), fills[op.Kind])
		}
		b.WriteString("\t}\n")
	}
	for _, op := range p.Ops {
		for _, from := range op.In {
			style := ""
			if from.Kind == plan.Shuffle {
				style = " [style=bold]"
			}
			fmt.Fprintf(&b, "\top%d -> op%d%s\n", from.ID, op.ID, style)
		}
		for _, side := range op.Sides {
			fmt.Fprintf(&b, "\top%d -> op%d [style=dashed]\n", side.ID, op.ID)
		}
	}
	b.WriteString("}\n")
	return b.String()
}

var fills = map[plan.Kind]string{
	plan.Input:   ", fillcolor=lightblue",
	plan.Shuffle: ", fillcolor=wheat",
	plan.Rejects: ", fillcolor=mistyrose",
	plan.Output:  ", fillcolor=darkseagreen1",
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// label quotes lines of text. Graphviz reads backslash escapes and HTML entities
// even between quotes, and refuses a string of more than 16 KiB.
func label(lines ...string) string {
	const longest = 200
	for i, line := range lines {
		lines[i] = escaper.Replace(printable.Cut(line, longest))
	}
	return `"` + strings.Join(lines, `\n`) + `"`
}
