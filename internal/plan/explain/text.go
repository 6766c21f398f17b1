// Package explain shows a plan as text and as Graphviz DOT.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/plan/printable"
)

// Text lists each stage's operations, with their types and where their records come from and go.
func Text(p *plan.Plan) string {
	var b strings.Builder
	for i, stage := range p.Stages {
		if i > 0 {
			b.WriteByte('\n')
		}
		fmt.Fprintf(&b, "%s (%s)\n", title(stage), passOf(stage))
		var rows strings.Builder
		for _, op := range stage.Ops {
			fmt.Fprintf(&rows, "  %s\t%s\t%s\t%s\t%s", number(op), action(op), printable.Line(op.Name()), types(op), printable.Line(op.Site))
			if links := linksOf(p, op); links != "" {
				fmt.Fprint(&rows, "  ", links)
			}
			rows.WriteByte('\n')
		}
		b.WriteString(printable.Table(rows.String()))
	}
	if len(p.Applied) > 0 {
		b.WriteString("\nRewrites\n")
	}
	for _, applied := range p.Applied {
		fmt.Fprintf(&b, "  %s at %s: %s\n", applied.Name, number(applied.Op), printable.Line(applied.Effect))
	}
	return b.String()
}

func title(stage *plan.Stage) string {
	return fmt.Sprintf("Stage %d: %s", stage.ID+1, printable.Line(stage.Name()))
}

func passOf(stage *plan.Stage) string {
	pass := "one pass"
	if len(stage.Ops) > 1 {
		pass = fmt.Sprintf("%d operations fused into one pass", len(stage.Ops))
	}
	if stage.Serial {
		pass += ", on one worker"
	}
	return pass
}

func number(op *plan.Op) string {
	return fmt.Sprintf("%d.%d", op.Stage.ID+1, op.Index+1)
}

func numbers(ops []*plan.Op) string {
	return strings.Join(lo.Map(ops, func(op *plan.Op, _ int) string { return number(op) }), " and ")
}

func action(op *plan.Op) string { return lo.Ternary(op.Combines, "combine, shuffle", op.Role()) }

func types(op *plan.Op) string {
	key, value := op.Flow.Types()
	return printable.Line("(" + key + ", " + value + ")")
}

// linksOf leaves out the usual link, from the operation on the line before.
func linksOf(p *plan.Plan, op *plan.Op) string {
	var links []string
	at := op.Index
	if len(op.In) > 0 && (at == 0 || !slices.Equal(op.In, op.Stage.Ops[at-1:at])) {
		links = append(links, "from "+numbers(op.In))
	}
	if op.StandsIn != nil {
		links = append(links, "only if the side of "+number(op.StandsIn)+" does not fit")
	}
	if len(op.Sides) > 0 {
		links = append(links, "with "+numbers(op.Sides))
	}
	if len(p.Readers(op)) > 0 && (op.Kind == plan.Shuffle || op.Kind == plan.Side) {
		links = append(links, "to "+numbers(p.Readers(op)))
	}
	return strings.Join(links, ", ")
}
