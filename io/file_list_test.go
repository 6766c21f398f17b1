package io_test

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"testing"
	"unsafe"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/mem/budget"
	"github.com/thence/thence/io"
)

// A watchedInput lists what another does, and lets a test look on.
type watchedInput struct {
	list func(context.Context) chain.Listing
	read func()
}

func (watchedInput) Describe() (kind, location string, err error) { return "Watched", "", nil }

func (w watchedInput) List(ctx context.Context, _ chain.Settings) (chain.Listing, error) {
	return w.list(ctx), nil
}

func (w watchedInput) Read(context.Context, chain.Settings, chain.Split, *chain.Feed[int64, string]) error {
	w.read()
	return nil
}

func TestTheListOfFilesIsInTheBudgetWhileItIsHeld(t *testing.T) {
	const memory, files, specSize = 64 << 20, 300, 4 << 20
	var tree []string
	for i := range files {
		tree = append(tree, fmt.Sprintf("a/%03d", i), "")
	}
	dir, out := inputFolder(t, append(tree, "b/last", "")...), t.TempDir()

	var ledger budget.Hold
	var path weak.Pointer[byte]
	reserved := map[string]int64{}
	note := func(phase string) {
		if _, noted := reserved[phase]; !noted {
			reserved[phase] = memory - ledger.Free()
		}
	}
	watched := chain.From(watchedInput{
		list: func(ctx context.Context) chain.Listing {
			name := filepath.Join(out, "elsewhere")
			ledger, path = budget.HoldIn(ctx), weak.Make(unsafe.StringData(name))
			return chain.Listing{Paths: []string{name}, Splits: []chain.Split{{Spec: make([]byte, specSize)}}}
		},
		read: func() {
			runtime.GC()
			assert.Nil(t, path.Value(), "a path is still held when records are read")
			note("reading")
		},
	})
	ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
		switch {
		case op.Kind == "list" && op.Name == filepath.Join(dir, "b"):
			note("listing")
		case op.Kind == "mkdir":
			note("beginning")
		}
		return nil
	})
	before := budget.Unreleased()
	_, err := watched.Union(io.TextInput(dir)).Then(io.TextOutput[int64, string](filepath.Join(out, "out"))).Execute(ctx, chain.Memory(memory), chain.Workers(1))
	require.NoError(t, err)

	// What is on the heap counts twice.
	assert.Greater(t, reserved["listing"], int64(2*specSize+2*files*300))
	assert.Greater(t, reserved["beginning"], int64(2*specSize+2*files*len(dir)))
	assert.Greater(t, reserved["reading"], int64(2*specSize))
	assert.Equal(t, before, budget.Unreleased())
}
