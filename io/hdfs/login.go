package hdfs

import (
	"cmp"
	"errors"
	"fmt"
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
func logIn(options *hdfs.ClientOptions) (err error) {
	switch tokens := os.Getenv("HADOOP_TOKEN_FILE_LOCATION"); {
	case options.KerberosClient == nil:
		options.User, err = userName()
	case tokens != "":
		options.Token, err = hdfs.LoadDelegationTokenFile(tokens)
		if err != nil {
			err = fmt.Errorf("HADOOP_TOKEN_FILE_LOCATION: %s", err.Error())
		}
	default:
		options.KerberosClient, err = kerberosClient()
		if err != nil {
			err = fmt.Errorf("the cluster needs a Kerberos ticket in a file, as kinit makes: %s", err.Error())
		}
	}
	return err
}

func userName() (string, error) {
	if name := os.Getenv("HADOOP_USER_NAME"); name != "" {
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
