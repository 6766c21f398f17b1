package chain

import (
	"iter"
	"slices"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/exec/typed"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/writable"
)

// Pipe gives a program the line that format makes of each record, on its standard input, and returns the
// lines of its standard output, of any bytes and up to 64 MiB. No shell is run. A line ends with LF, CRLF or CR,
// so one from format that holds either byte fails the job. So does an exit code other than 0.
//
// The lines are buffered, and the program is run once for each 16 MiB of them, whatever the settings; an
// empty chain is one run. It need not read all of its input. A run ends when the program has exited and its
// standard output has ended, as in a shell's pipeline. The processes that it has left are then killed.
// A line "reporter:counter:group,name,n" on its standard error adds n to the counter "group,name".
func (c Chain[K, V]) Pipe[F ~func(K, V) string](format F, program string, args ...string) Chain[writable.Null, string] {
	lines := c.untyped.step("Pipe", typed.FlowOf[bool, string](), mapping(func(k K, v V) (bool, string) { return true, format(k, v) }))
	return Chain[writable.Null, string]{untyped: lines.pipe(program, args, true)}
}

// PipeReduce is [Chain.Pipe] for records in the order in which [Chain.Reduce] is given them.
// All of a key's go to the same run, however many they are. An empty chain has no run.
func (c Chain[K, V]) PipeReduce[F ~func(K, V) string](format F, program string, args ...string) Chain[writable.Null, string] {
	lines := reduce(c.untyped, "PipeReduce", typed.FlowOf[bool, string](), func(_ *exec.Worker, _ *plan.Op, untyped any) func(K, iter.Seq[V]) {
		next := untyped.(func(bool, string) bool)
		return func(k K, values iter.Seq[V]) {
			first := true
			for v := range values {
				if !next(first, format(k, v)) {
					return
				}
				first = false
			}
		}
	})
	return Chain[writable.Null, string]{untyped: lines.pipe(program, args, false)}
}

func (u *untypedChain) pipe(program string, args []string, runsOnNothing bool) *untypedChain {
	return u.then(typed.Pipe{
		Program: program, Args: slices.Clone(args), RunsOnNothing: runsOnNothing, Flow: typed.FlowOf[writable.Null, string](),
		Lines: func(untyped any) func(string) bool {
			next := untyped.(func(writable.Null, string) bool)
			return func(line string) bool { return next(writable.Null{}, line) }
		},
	}.Node(u.node.Label, u.node))
}
