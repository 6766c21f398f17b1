package blob

import (
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/files/remote"
)

func TestASlowUploadIsNoSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		conn, start := timed(near), time.Now()
		go func() { _, _ = io.Copy(io.Discard, far) }()
		go func() {
			for range 10 {
				time.Sleep(30 * time.Second)
				_, _ = conn.Write([]byte("x"))
			}
		}()
		_, err := conn.Read(make([]byte, 1))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		assert.Equal(t, 5*time.Minute+remote.Silence, time.Since(start))
		assert.NoError(t, conn.Close())
	})
}
