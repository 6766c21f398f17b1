// Package hdfs lets inputs and outputs take hdfs:// URLs. Import it for that effect:
//
//	import _ "github.com/thence/thence/io/hdfs"
//
// A URL names a NameNode (hdfs://host:8020/path), a name service
// (hdfs://service/path) or the default file system (hdfs:///path). The last two,
// the block size and the replication come from the files in HADOOP_CONF_DIR.
// No Java is needed. See docs/stores.md for the settings.
package hdfs

import (
	"context"
	"errors"
	"os"

	"github.com/thence/thence/internal/files/remote"
	"github.com/thence/thence/internal/files/vfs"
)

const scheme = "hdfs"

func init() { vfs.Register(scheme, newStore()) }

// store serves every cluster. It reads the configuration when it is first used.
//
// A cancel ends reads, writes and look-ups at once. A call that changes a name
// is waited for, so that it cannot land after the caller has tidied up.
type store struct{ remote.Store[*cluster] }

func newStore() *store {
	var configs remote.Pool[*config]
	return &store{remote.Store[*cluster]{Route: func(ctx context.Context, url remote.URL) (string, func() (*cluster, error), error) {
		conf, err := configs.Get(ctx, "", loadConfig)
		if err != nil {
			return "", nil, err
		}
		host, nameNodes, err := conf.cluster(url.Host)
		return host, func() (*cluster, error) { return connect(ctx, conf, host, nameNodes) }, err
	}}}
}

func (*store) Copy(context.Context, string, string, bool) error { return errors.ErrUnsupported }

func (s *store) Rename(ctx context.Context, from, to string) error {
	c, source, err := s.Locate(ctx, "rename", from)
	if err != nil {
		return err
	}
	target, _, err := s.Canonical(ctx, "rename", to)
	if err != nil {
		return err
	}
	if target.Host != source.Host {
		err = errors.New("the two names are on different clusters")
	} else {
		err = c.rename(ctx, source.Path, target.Path)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: source.String(), New: target.String(), Err: explain(err)}
	}
	return nil
}
