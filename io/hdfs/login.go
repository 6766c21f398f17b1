package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	krb "github.com/jcmturner/gokrb5/v8/client"
	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
)

// logIn fills in who the client is, from the places where Hadoop's own client looks.
// Its errors wrap nothing, or a missing ticket would pass for a missing input.
func logIn(ctx context.Context, options *hdfs.ClientOptions, cluster string) (err error) {
	if options.KerberosClient == nil {
		options.User, err = userName()
		return err
	}
	lack := ""
	if file := os.Getenv("HADOOP_TOKEN_FILE_LOCATION"); file != "" {
		held, err := hdfs.LoadCredentialsFile(file)
		if err != nil {
			return fmt.Errorf("HADOOP_TOKEN_FILE_LOCATION: %s", err.Error())
		}
		options.Token = tokenFor(ctx, held, cluster, options.Addresses)
		if options.Token != nil {
			return nil
		}
		lack = fmt.Sprintf("%s has no token for %s (on Spark, add it to spark.kerberos.access.hadoopFileSystems), so ", file, cluster)
	}
	options.KerberosClient, err = kerberosClient()
	if err != nil {
		return fmt.Errorf("%sthe cluster needs a Kerberos ticket in a file, as kinit makes: %s", lack, err.Error())
	}
	return nil
}

// tokenFor returns the token that a cluster issued, or nil. Its service is the name service,
// or else a NameNode, by name or by number as hadoop.security.token.service.use_ip had it.
func tokenFor(ctx context.Context, held *hdfs.Credentials, cluster string, nameNodes []string) *hdfs.Token {
	tokens := map[string]*hdfs.Token{}
	for _, token := range held.Tokens {
		if token.Kind == hdfs.HDFSDelegationTokenKind {
			tokens[token.Service] = token
		}
	}
	token := tokens["ha-hdfs:"+cluster]
	for _, address := range nameNodes {
		token = cmp.Or(token, tokens[address])
		if token != nil {
			break
		}
		host, port, _ := net.SplitHostPort(address)
		numbers, _ := net.DefaultResolver.LookupHost(ctx, host) // A NameNode with no number cannot be called either.
		for _, number := range numbers {
			token = cmp.Or(token, tokens[number+":"+port])
		}
	}
	return token
}

// userName puts SPARK_USER first, as an executor does: it is who submitted the job, whatever account runs the task.
func userName() (string, error) {
	if name := cmp.Or(os.Getenv("SPARK_USER"), os.Getenv("HADOOP_USER_NAME")); name != "" {
		return name, nil
	}
	current, err := user.Current()
	if err != nil {
		return "", fmt.Errorf("set HADOOP_USER_NAME: %w", err)
	}
	return current.Username, nil
}

func kerberosClient() (client *krb.Client, err error) {
	// The library indexes past the end of a ticket cache that is cut short.
	defer func() {
		if recover() != nil {
			err = errors.New("the ticket cache is damaged")
		}
	}()
	cache := cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid()))
	tickets, err := credentials.LoadCCache(strings.TrimPrefix(cache, "FILE:"))
	if err != nil {
		return nil, err
	}
	settings, err := krbconfig.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return nil, err
	}
	return krb.NewFromCCache(tickets, settings)
}
