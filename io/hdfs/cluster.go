package hdfs

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/thence/thence/internal/files/remote"
)

const (
	dialWithin = 20 * time.Second
	// silence is how long a node may keep a read or a write waiting.
	silence = 2 * time.Minute
	// failOverWithin is how long a call waits for one of a name service's NameNodes to become active.
	failOverWithin = 30 * time.Second
)

// cluster is the connection to one HDFS.
type cluster struct {
	client *hdfs.Client
	layout layout
	// patience is how long a call is repeated while no NameNode answers.
	patience time.Duration
}

func connect(ctx context.Context, conf *config, nameNodes []string) (*cluster, error) {
	options := hdfs.ClientOptionsFromConf(conf.HadoopConf)
	options.Addresses = nameNodes
	options.NamenodeDialFunc, options.DatanodeDialFunc = dial, dial
	if err := logIn(&options); err != nil {
		return nil, err
	}
	c := &cluster{}
	if len(nameNodes) > 1 {
		c.patience = failOverWithin
	}
	var calls line
	err := calls.await(ctx, func() (err error) {
		c.client, err = hdfs.NewClient(options)
		if err != nil {
			return err
		}
		// This also fills a cache that the client would otherwise fill in a race.
		defaults, err := repeat(ctx, c, c.client.ServerDefaults)
		if err == nil {
			c.layout, err = conf.layout(defaults.BlockSize, defaults.Replication)
		}
		return err
	})
	if err != nil {
		calls.finally(func() {
			if c.client != nil {
				_ = c.client.Close()
			}
		})
		return nil, explain(err)
	}
	return c, nil
}

// repeat makes a call that is safe to make twice, until a NameNode answers or patience runs out.
func repeat[T any](ctx context.Context, c *cluster, call func() (T, error)) (T, error) {
	for start := time.Now(); ; {
		result, err := call()
		if answered(err) || time.Since(start) >= c.patience {
			return result, err
		}
		if err := remote.Sleep(ctx, time.Second); err != nil {
			return result, err
		}
	}
}

// ask makes a call that changes nothing, and so can be left behind on a cancel.
func ask[T any](ctx context.Context, c *cluster, call func() (T, error)) (T, error) {
	var result T
	err := new(line).await(ctx, func() (err error) {
		result, err = repeat(ctx, c, call)
		return err
	})
	if err != nil {
		return *new(T), err
	}
	return result, nil
}

// answered reports whether err came from a NameNode rather than from the way there.
func answered(err error) bool {
	_, refused := errors.AsType[thrown](err)
	return err == nil || refused || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) ||
		errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrInvalid) || errors.Is(err, remote.ErrChanged)
}

// thrown is the client's error for a Java exception.
type thrown interface {
	error
	hdfs.Error
}

// exception is what a NameNode threw, without its stack.
type exception struct {
	text string
	kind error // a standard error that it matches, or nil
}

func (e exception) Error() string { return e.text }
func (e exception) Unwrap() error { return e.kind }

var exceptionKinds = map[string]error{
	"FileNotFoundException":      fs.ErrNotExist,
	"FileAlreadyExistsException": fs.ErrExist,
	"AccessControlException":     fs.ErrPermission,
}

// explain drops the client's bare path from err, and adds the NameNode's reason, which the client leaves out.
func explain(err error) error {
	if cause, ok := errors.AsType[thrown](err); ok {
		class := cause.Exception()[strings.LastIndexByte(cause.Exception(), '.')+1:]
		reason, _, _ := strings.Cut(cause.Message(), "\n")
		return exception{class + ": " + reason, exceptionKinds[class]}
	}
	if failed, ok := err.(*fs.PathError); ok { //nolint:errorlint // Only the outermost is the client's.
		return failed.Err
	}
	return err
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialWithin}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return impatientConn{conn}, nil
}

// impatientConn fails where a dead node would leave the client waiting for ever.
// An idle write pipeline survives it, because the client sends heartbeats.
type impatientConn struct{ net.Conn }

func (c impatientConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(silence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(silence)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
