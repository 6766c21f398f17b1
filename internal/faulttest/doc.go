// Package faulttest holds only tests: whole jobs, built with the public API,
// that meet failing disks, damaged spills, kills, signals, panics and limits.
// docs/guarantees.md says what each test holds.
//
// The tests that look at the process run on Linux. The flag -scale multiplies
// the number of random trials.
//
// The stress suite runs whole jobs under small budgets, each as a process, and checks their results and
// their peak resident memory. It needs a build tag, and runs only its quick part unless it is given -whole:
//
//	go test -tags stress ./internal/faulttest -v -timeout 0 -run Stress -whole
//	go test -tags stress ./internal/faulttest -v -run Stress/huge/^left-join, -whole
package faulttest
