package faulttest

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/files/vfs"
)

var errInjected = errors.New("injected fault")

// sweep runs the sales job again and again, with a fault at its first file
// operation, then its second, and so on to its last. Each run must write both
// outputs, or give the error wanted and leave all as it was.
func sweep(t *testing.T, before tree, workers int, want error, fault func(cancel func()) error) {
	w, after := newSandbox(t), salesAt(2)
	kinds, failed := map[string]int{}, 0
	for n := int64(1); ; n += int64(stride()) {
		w.put("out", before)
		var count atomic.Int64
		var hit string
		ctx, cancel := context.WithCancel(t.Context())
		report, err := w.runSales(vfs.WithHook(ctx, func(op *vfs.Op) error {
			if count.Add(1) != n {
				return nil
			}
			hit = lo.Ternary(op.Temp, "spill ", "") + op.Kind
			return fault(cancel)
		}), 2, workers)

		story := fmt.Sprintf("operation %d (%s): %v", n, hit, err)
		w.requireNothingHeld(t, story)
		cancel()
		if err != nil {
			failed++
			require.ErrorIs(t, err, want, story)
			require.Equal(t, before, w.files("out"), story)
		} else {
			require.Equal(t, after, w.files("out"), story)
		}
		if hit == "" {
			require.NoError(t, err)
			require.GreaterOrEqual(t, spills(report), int64(4))
			break
		}
		kinds[hit]++
	}
	// With several workers the order of operations varies, so a sweep may miss some.
	if stride() == 1 && workers == 1 {
		require.Subset(t, lo.Keys(kinds), []string{"list", "open", "read", "lock", "create", "write", "sync", "rename", "spill write", "spill read"})
	}
	t.Logf("%d operations hit, %d jobs failed cleanly, the rest gave the right result: %v", lo.Sum(lo.Values(kinds)), failed, kinds)
}

func TestAFaultAtEveryFileOperation(t *testing.T) {
	fail := func(func()) error { return errInjected }
	t.Run("new outputs", func(t *testing.T) { sweep(t, tree{}, 1, errInjected, fail) })
	t.Run("overwriting", func(t *testing.T) { sweep(t, salesAt(1), 1, errInjected, fail) })
	t.Run("three workers", func(t *testing.T) { sweep(t, salesAt(1), 3, errInjected, fail) })
}

func TestACancelAtEveryFileOperation(t *testing.T) {
	sweep(t, salesAt(1), 2, context.Canceled, func(cancel func()) error { cancel(); return nil })
}
