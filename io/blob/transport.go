package blob

import (
	"context"
	"net"
	"net/http"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"github.com/thence/thence/internal/files/remote"
)

// newHTTPClient returns a client whose requests fail, and so are tried again, once
// no byte has moved either way for [remote.Silence]. The SDK's own read
// timeout would also end a slow upload, during which nothing is received.
func newHTTPClient() *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().WithReadTimeout(0).WithTransportOptions(func(transport *http.Transport) {
		dial := transport.DialContext
		transport.MaxIdleConnsPerHost = transport.MaxIdleConns
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return timed(conn), nil
		}
	})
}

// timed puts off both of a connection's deadlines whenever it is used.
func timed(conn net.Conn) net.Conn {
	return remote.TimedConn{Conn: conn, BeforeRead: conn.SetDeadline, BeforeWrite: conn.SetDeadline}
}
