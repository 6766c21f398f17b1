package exec

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestSpillsKeepOffAFolderThatIsInMemory(t *testing.T) {
	var shm, disk unix.Statfs_t
	if unix.Statfs("/dev/shm", &shm) != nil || unix.Statfs("/var/tmp", &disk) != nil || shm.Type != unix.TMPFS_MAGIC || disk.Type == shm.Type {
		t.Skip("this needs a tmpfs and a disk")
	}
	assert.Equal(t, "/var/tmp", onDisk("/dev/shm", "/var/tmp"))
	assert.Equal(t, "/var/tmp", onDisk("/var/tmp", "/dev/shm"))
	assert.Equal(t, "/dev/shm", onDisk("/dev/shm", "/var/tmp/no such folder"))
	t.Setenv("TMPDIR", "/dev/shm")
	assert.Equal(t, "/dev/shm", defaultTempDir())
}

func TestTheDefaultBudgetCanBeMapped(t *testing.T) {
	for _, resource := range []int{unix.RLIMIT_AS, unix.RLIMIT_DATA} {
		var old unix.Rlimit
		require.NoError(t, unix.Getrlimit(resource, &old))
		require.NoError(t, unix.Setrlimit(resource, &unix.Rlimit{Cur: min(3<<30, old.Cur), Max: old.Max}))
		memory := defaultMemory()
		mapped, err := unix.Mmap(-1, 0, int(2*memory), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		require.NoError(t, unix.Setrlimit(resource, &old))
		require.NoError(t, err)
		require.NoError(t, unix.Munmap(mapped))
		assert.Greater(t, memory, int64(64<<20))
	}
}
