package cluster

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"slices"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/plan"
)

// An outline describes a plan, an op a line, so that two processes can compare theirs.
type outline []string

func outlineOf(p *plan.Plan) outline {
	id := func(op *plan.Op, _ int) int { return op.ID }
	return lo.Map(p.Ops, func(op *plan.Op, _ int) string {
		key, value := op.Flow.Types()
		line := fmt.Sprintf("%s at %s: [%s, %s] in stage %d, from %v", op.Name(), op.Site, key, value, op.Stage.ID, lo.Map(slices.Concat(op.In, op.Sides), id))
		if op.Parts > 0 {
			line += fmt.Sprintf(", in %d parts", op.Parts)
		}
		if op.Trapped {
			line += fmt.Sprintf(", trapping %d", op.TrapLimit)
		}
		return line
	})
}

// digest stands for an outline that workers have checked line by line before.
func (o outline) digest() uint64 {
	hash := fnv.New64a()
	for _, line := range o {
		_, _ = hash.Write([]byte(line + "\n"))
	}
	return hash.Sum64()
}

func anotherPlan(n int) error {
	return fmt.Errorf("a worker built another plan than the driver for execution %d: "+
		"the program must build the same chains from the same arguments, on any machine and at any time", n+1)
}

// check returns how a worker's plan for the nth execution, from 0, differs from o, the driver's.
func (o outline) check(worker outline, n int) error {
	for i := range max(len(o), len(worker)) {
		if want, got := lo.NthOr(o, i, "nothing more"), lo.NthOr(worker, i, "nothing more"); want != got {
			return fmt.Errorf("%w\n\tdriver: %s\n\tworker: %s", anotherPlan(n), want, got)
		}
	}
	return nil
}

// A pastExecution is kept for workers, which replay it on their way to a later one. It holds nothing of the plan.
type pastExecution struct {
	Digest   uint64
	Stages   []exec.StageProgress
	Ops      []exec.OpProgress
	Counters map[string]int64
	Failure  *failure
	// Returned is the stage that gave records to the caller, as far as it got. Records are those.
	Returned exec.Assignment
	Records  parcel
}

// A failure stands in a worker for an error of the driver's.
type failure struct {
	Text string
	// Matches identify the errors that it wraps.
	Matches []string
}

func identify(err error) string { return fmt.Sprintf("%T: %v", err, err) }

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{Text: err.Error()}
	// These are matched by errors that do not wrap them.
	for _, kind := range []error{fs.ErrExist, fs.ErrNotExist, fs.ErrPermission, context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, kind) {
			f.Matches = append(f.Matches, identify(kind))
		}
	}
	f.note(err)
	return f
}

func (f *failure) note(err error) {
	f.Matches = append(f.Matches, identify(err))
	switch wrapper := err.(type) { //nolint:errorlint // this is the walk of the tree
	case *failure:
		f.Matches = append(f.Matches, wrapper.Matches...)
	case interface{ Unwrap() error }:
		if cause := wrapper.Unwrap(); cause != nil {
			f.note(cause)
		}
	case interface{ Unwrap() []error }:
		for _, cause := range wrapper.Unwrap() {
			f.note(cause)
		}
	}
}

func (f *failure) Error() string { return f.Text }

// Is matches an error of the same type and text as one that was wrapped, such as a package's sentinel.
func (f *failure) Is(target error) bool { return slices.Contains(f.Matches, identify(target)) }

// Failure returns the error that a FailureFrame's payload stands for.
func Failure(payload []byte) error {
	f, err := decode[failure](payload)
	if err != nil {
		return fmt.Errorf("a worker failed, and its error could not be read: %w", err)
	}
	return &f
}
