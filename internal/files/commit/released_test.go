package commit_test

import (
	"io/fs"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/files/commit"
	"github.com/thence/thence/internal/files/find"
	"github.com/thence/thence/internal/files/vfs"
)

func TestAnOutputThatTheReleasedVersionMovedOutIsPutBack(t *testing.T) {
	for k, job := range map[*kind]string{&local: "/job-A/", &renames: "-A/"} {
		w := k.world(t, "out")
		staging := vfs.Base(commit.Hidden(w.Path)) + job
		w.put(tree{staging + "old/_SUCCESS": "", staging + "old/part-0": "old", staging + "new/_SUCCESS": "", staging + "new/part-0": "new"})
		require.ErrorIs(t, w.run(t.Context(), "next", false).err, fs.ErrExist, k.name)
		assert.Equal(t, tree{"out/_SUCCESS": "", "out/part-0": "old"}, w.published(), k.name)
	}
}

func TestWhatTheReleasedVersionHalfCopiedIsRefusedAndRemoved(t *testing.T) {
	for _, scope := range []commit.Scope{commit.Nothing, commit.Partitions} {
		w := objects.world(t, "out")
		w.Replaces = scope
		manifest := tree{vfs.Base(commit.Hidden(w.Path)) + "/job-A/manifest": `["k=2/part-0","k=3/part-0"]`}
		w.put(lo.Assign(manifest, tree{"out/k=2/part-0": "half"}))
		_, err := find.Files(t.Context(), []string{w.Path}, false)
		require.ErrorContains(t, err, "unfinished")
		require.Zero(t, w.run(t.Context(), "next", false))
		assert.Equal(t, w.output("next"), w.all())

		w.put(lo.Assign(manifest, tree{"out/k=2/part-0": "of a finished output"}))
		w.run(t.Context(), "last", false)
		assert.Contains(t, w.published(), "out/k=2/part-0")
		assert.Equal(t, w.published(), w.all(), "the manifest would name that part once _SUCCESS had gone")
	}
}
