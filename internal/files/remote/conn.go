package remote

import (
	"net"
	"time"
)

// Silence is how long a server may keep a read or a write waiting.
const Silence = 2 * time.Minute

// A TimedConn fails where a dead server would leave its client waiting for ever.
type TimedConn struct {
	net.Conn
	// BeforeRead and BeforeWrite set the deadlines that each puts off by [Silence].
	BeforeRead, BeforeWrite func(time.Time) error
}

func (c TimedConn) Read(p []byte) (int, error) {
	if err := c.BeforeRead(time.Now().Add(Silence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c TimedConn) Write(p []byte) (int, error) {
	if err := c.BeforeWrite(time.Now().Add(Silence)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
