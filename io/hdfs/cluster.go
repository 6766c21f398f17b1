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
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/wait"
)

const (
	dialWithin = 20 * time.Second
	// failOverWithin is how long a call waits for one of a name service's NameNodes to become active.
	failOverWithin = 30 * time.Second
)

// cluster is the connection to one HDFS, and a [remote.Host].
type cluster struct {
	client *hdfs.Client
	layout layout
	// retryFor is how long a call is repeated while no NameNode answers.
	retryFor time.Duration
}

func connect(ctx context.Context, conf *config, name string, nameNodes []string) (*cluster, error) {
	options := hdfs.ClientOptionsFromConf(conf.HadoopConf)
	options.Addresses = nameNodes
	options.NamenodeDialFunc, options.DatanodeDialFunc = dial, dial
	if err := logIn(ctx, &options, name); err != nil {
		return nil, err
	}
	c := &cluster{}
	if len(nameNodes) > 1 {
		c.retryFor = failOverWithin
	}
	var calls wait.Calls
	err := calls.Do(ctx, func() (err error) {
		c.client, err = hdfs.NewClient(options)
		if err != nil {
			return err
		}
		// This also fills a cache that the client would otherwise fill in a race.
		defaults, err := c.retry(ctx, c.client.ServerDefaults)
		if err == nil {
			c.layout, err = conf.layout(defaults.BlockSize, defaults.Replication)
		}
		return err
	})
	if err != nil {
		calls.Finally(func() {
			if c.client != nil {
				_ = c.client.Close()
			}
		})
		return nil, explain(err)
	}
	return c, nil
}

// retry makes a call that is safe to make twice, until a NameNode answers or its time runs out.
func (c *cluster) retry[T any](ctx context.Context, call func() (T, error)) (T, error) {
	for start := time.Now(); ; {
		result, err := call()
		if answered(err) || time.Since(start) >= c.retryFor {
			return result, err
		}
		if err := wait.Sleep(ctx, time.Second); err != nil {
			return result, err
		}
	}
}

// query makes a call that changes nothing, and so can be left behind on a cancel.
func (c *cluster) query[T any](ctx context.Context, call func() (T, error)) (T, error) {
	return new(wait.Calls).Await(ctx, func() (T, error) { return c.retry(ctx, call) })
}

// change is retry for a call with no result.
func (c *cluster) change(ctx context.Context, call func() error) error {
	_, err := c.retry(ctx, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

// answered reports whether err is a NameNode's last word, and neither a failure on the way there nor a request to ask later.
func answered(err error) bool {
	if refusal, ok := errors.AsType[javaException](err); ok {
		return !strings.HasSuffix(refusal.Exception(), ".RetriableException")
	}
	return err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) ||
		errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrInvalid) || errors.Is(err, remote.ErrChanged)
}

// javaException is the client's error for a Java exception.
type javaException interface {
	error
	hdfs.Error
}

var exceptionKinds = map[string]error{
	"FileNotFoundException":      fs.ErrNotExist,
	"FileAlreadyExistsException": fs.ErrExist,
	"AccessControlException":     fs.ErrPermission,
	"NotReplicatedYetException":  hdfs.ErrReplicating,
}

// explain drops the client's bare path from err, and adds the NameNode's reason,
// which the client leaves out, without its stack.
func explain(err error) error {
	if cause, ok := errors.AsType[javaException](err); ok {
		class := cause.Exception()[strings.LastIndexByte(cause.Exception(), '.')+1:]
		reason, _, _ := strings.Cut(cause.Message(), "\n")
		return vfs.Error(exceptionKinds[class], class+": "+reason)
	}
	if failed, ok := err.(*fs.PathError); ok { //nolint:errorlint // Only the outermost is the client's.
		return failed.Err
	}
	return err
}

func (*cluster) Explain(err error) error { return explain(err) }

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialWithin}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	// An idle write pipeline survives this, because the client sends heartbeats.
	return remote.TimedConn{Conn: conn, BeforeRead: conn.SetReadDeadline, BeforeWrite: conn.SetWriteDeadline}, nil
}
