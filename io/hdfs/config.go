package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/thence/thence/internal/files/remote"
)

// config holds the properties of Hadoop's configuration files.
type config struct{ hadoopconf.HadoopConf }

const defaultPort = "8020"

func loadConfig() (*config, error) {
	raw, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return nil, fmt.Errorf("reading Hadoop's configuration: %w", err)
	}
	c := &config{hadoopconf.HadoopConf{}}
	for name, value := range raw {
		c.HadoopConf[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	for name, value := range c.HadoopConf {
		c.HadoopConf[name] = c.expand(value)
	}
	return c, nil
}

var reference = regexp.MustCompile(`\$\{[^${}\s]+\}`)

// expand replaces ${property}, ${env.NAME} and ${env.NAME:-default}, as Hadoop does.
func (c *config) expand(value string) string {
	const maxDepth, maxLength = 20, 1 << 16
	for depth := 0; depth < maxDepth && len(value) < maxLength; depth++ {
		value = reference.ReplaceAllStringFunc(value, func(whole string) string {
			name := whole[2 : len(whole)-1]
			if variable, ok := strings.CutPrefix(name, "env."); ok {
				variable, fallback, _ := strings.Cut(variable, ":-")
				return cmp.Or(os.Getenv(variable), fallback, whole)
			}
			return cmp.Or(c.HadoopConf[name], whole)
		})
	}
	return value
}

// cluster returns the one name for the cluster that a URL's host stands for,
// which is its name service if it has one, and the addresses of its NameNodes.
func (c *config) cluster(host string) (name string, nameNodes []string, err error) {
	if host == "" {
		host, err = c.defaultHost()
		if err != nil {
			return "", nil, err
		}
	}
	address := withPort(host)
	for service := range strings.SplitSeq(c.HadoopConf["dfs.nameservices"], ",") {
		service = strings.TrimSpace(service)
		nameNodes = c.NamenodesForNameservice(service)
		for i, node := range nameNodes {
			nameNodes[i] = withPort(node)
		}
		named := service != "" && withPort(service) == address
		if named && len(nameNodes) == 0 {
			return "", nil, fmt.Errorf("the name service %s has no dfs.namenode.rpc-address in hdfs-site.xml", service)
		}
		if named || slices.Contains(nameNodes, address) {
			return service, nameNodes, nil
		}
	}
	return address, []string{address}, nil
}

func (c *config) defaultHost() (string, error) {
	url, err := remote.Parse("", cmp.Or(c.HadoopConf["fs.defaultFS"], c.HadoopConf["fs.default.name"]))
	if err != nil || url.Scheme != scheme || url.Host == "" {
		return "", errors.New("the URL names no NameNode, and neither does fs.defaultFS; " +
			"write hdfs://host:port/path, or set HADOOP_CONF_DIR to the folder of core-site.xml")
	}
	return url.Host, nil
}

func withPort(host string) string {
	host = strings.ToLower(host)
	if _, _, err := net.SplitHostPort(host); err != nil {
		return host + ":" + defaultPort
	}
	return host
}

// layout is how new files and folders are made.
type layout struct {
	blockSize   int64
	replication int64
	umask       fs.FileMode
}

// layout returns the configured layout, with the NameNode's defaults for what is not set.
func (c *config) layout(blockSize int64, replication int) (l layout, err error) {
	l.blockSize, err = c.number(blockSize, "dfs.blocksize", "dfs.block.size")
	if err != nil {
		return l, err
	}
	l.replication, err = c.number(int64(replication), "dfs.replication")
	if err != nil {
		return l, err
	}
	l.umask, err = parseUmask(cmp.Or(c.HadoopConf["fs.permissions.umask-mode"], "022"))
	return l, err
}

// number reads the first of names that is set: a positive number that may end in k, m, g or t, for powers of 1024.
func (c *config) number(fallback int64, names ...string) (int64, error) {
	for _, name := range names {
		text := strings.ToLower(c.HadoopConf[name])
		if text == "" {
			continue
		}
		shift := 10 * (1 + strings.IndexByte("kmgt", text[len(text)-1]))
		if shift > 0 {
			text = text[:len(text)-1]
		}
		n, err := strconv.ParseInt(text, 10, 64-shift)
		if err != nil || n <= 0 {
			return 0, fmt.Errorf("%s is %q in Hadoop's configuration, not a positive number", name, c.HadoopConf[name])
		}
		return n << shift, nil
	}
	return fallback, nil
}

var umaskClause = regexp.MustCompile(`^([ugoa]+)=([rwx]*)$`)

// parseUmask takes the bits to clear, as in 027, or those to keep, as in u=rwx,g=rx,o=.
func parseUmask(text string) (fs.FileMode, error) {
	if octal, err := strconv.ParseUint(text, 8, 9); err == nil {
		return fs.FileMode(octal), nil
	}
	bits := map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777, 'r': 0o444, 'w': 0o222, 'x': 0o111}
	umask := fs.ModePerm
	for clause := range strings.SplitSeq(text, ",") {
		match := umaskClause.FindStringSubmatch(strings.TrimSpace(clause))
		if match == nil {
			return 0, fmt.Errorf("fs.permissions.umask-mode is %q in Hadoop's configuration, not like 027 or u=rwx,g=rx,o=", text)
		}
		for _, who := range match[1] {
			for _, what := range match[2] {
				umask &^= bits[who] & bits[what]
			}
		}
	}
	return umask, nil
}
