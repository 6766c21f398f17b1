//go:build unix

package chain_test

import "fmt"

func ExampleChain_Pipe() {
	dump(colours.Pipe(func(fruit, colour string) string { return colour + " " + fruit }, "tr", "a-z", "A-Z"))
	// Output:
	// RED APPLE
	// GREEN LIME
	// YELLOW PEAR
}

func ExampleChain_PipeReduce() {
	const sums = `NR > 1 && $1 != key { print key, sum; sum = 0 } { key = $1; sum += $2 } END { print key, sum }`
	dump(sales.PipeReduce(func(fruit string, n int) string { return fmt.Sprint(fruit, "\t", n) }, "awk", sums))
	// Output:
	// apple 3
	// fig 9
	// pear 7
}
