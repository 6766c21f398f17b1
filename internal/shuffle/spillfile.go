package shuffle

import (
	"fmt"
	"sync/atomic"

	"github.com/thence/thence/internal/files/vfs"
)

// A spillFile holds many runs, so a store has about one open file a worker.
// One writer at a time appends to it.
type spillFile struct {
	vfs.TempFile
	dir  string
	size int64
	// users are its runs, and the store while it may append more.
	users atomic.Int32
}

func (f *spillFile) release() {
	if f.users.Add(-1) == 0 {
		_ = f.Close() // Nothing in it is needed any more.
	}
}

// takeFile lends a file to the writer of one run.
func (s *Store) takeFile() (*spillFile, error) {
	var f *spillFile
	s.mu.Lock()
	if n := len(s.idleFiles); n > 0 {
		f, s.idleFiles = s.idleFiles[n-1], s.idleFiles[:n-1]
	}
	s.mu.Unlock()
	if f == nil {
		temp, err := vfs.Temp(s.ctx, s.config.TempDir)
		if err != nil {
			return nil, fmt.Errorf("spilling to %s: %w", s.config.TempDir, err)
		}
		f = &spillFile{TempFile: temp, dir: s.config.TempDir}
		f.users.Store(1)
	}
	f.users.Add(1)
	return f, nil
}

func (s *Store) returnFile(f *spillFile, written int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idleFiles = append(s.idleFiles, f)
	s.stats.Spills++
	s.stats.SpilledBytes += written
}

// retireFiles stops appending to the files there are, so that each goes with its last run.
func (s *Store) retireFiles() {
	for _, f := range s.idleFiles {
		f.release()
	}
	s.idleFiles = nil
}
