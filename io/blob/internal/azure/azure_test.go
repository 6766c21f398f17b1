// Package azure_test tries the Azure driver against Azurite. It is a module of its own, so that no user's build needs the SDK.
package azure_test

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/azureblob"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/files/vfstest"
	"github.com/thence/thence/io"
	_ "github.com/thence/thence/io/blob"
	"github.com/thence/thence/io/internal/jobtest"
)

// newContainer returns its URL, the driver as it comes, and the SDK's client.
func newContainer(t *testing.T) (url string, driver *blob.Bucket, client *container.Client) {
	port := os.Getenv("THENCE_AZURITE_PORT")
	if port == "" {
		t.Skip("THENCE_AZURITE_PORT is not set")
	}
	for name, value := range map[string]string{
		"ACCOUNT": "thence", "KEY": "dGVzdA==", "DOMAIN": "127.0.0.1:" + port, "PROTOCOL": "http", "IS_LOCAL_EMULATOR": "true", "SAS_TOKEN": "",
	} {
		t.Setenv("AZURE_STORAGE_"+name, value)
	}
	url = "azblob://" + strings.ToLower(rand.Text())
	driver = lo.Must(blob.OpenBucket(t.Context(), url))
	require.True(t, driver.As(&client))
	lo.Must(client.Create(t.Context(), nil))
	return url, driver, client
}

func TestConforms(t *testing.T) {
	url, _, _ := newContainer(t)
	// A listing gives the driver no ETag, and a file that was uploaded in blocks has no MD5.
	require.EqualError(t, vfstest.Check(t.Context(), lo.Must(vfs.For(t.Context(), url)), url+"/dir"), `pinned: a new file has the old one's ID ""`)
	jobtest.Run(t, url+"/jobs", false)
}

func TestKeysAreAsOtherToolsHaveThem(t *testing.T) {
	url, driver, client := newContainer(t)
	ctx := t.Context()
	lo.Must(client.NewBlockBlobClient("out/c=a%2Fb/part-0").UploadBuffer(ctx, []byte("theirs\n"), nil))
	require.NoError(t, driver.WriteAll(ctx, "out/c=a%2Fb/part-1", []byte("escaped\n"), nil))
	require.NoError(t, driver.WriteAll(ctx, "out/c=x%3F/part-0", []byte("escaped too\n"), nil))
	lines := func() []string {
		return lo.Map(lo.Must(io.TextInput(url+"/out").Collect(ctx)), func(line chain.Pair[int64, string], _ int) string { return line.Value })
	}
	assert.Equal(t, []string{"theirs", "escaped", "escaped too"}, lines())

	output := io.TextOutput[int, string](url+"/out", io.ReplacePartitions()).PartitionBy("c", func(_ int, c string) string { return c })
	lo.Must(chain.Of(chain.Pair[int, string]{Value: "a/b"}).Then(output).Execute(ctx))
	assert.Equal(t, []string{"0\ta/b", "escaped too"}, lines())
	stored := lo.Must(client.NewListBlobsFlatPager(nil).NextPage(ctx)).Segment.BlobItems
	assert.Equal(t, []string{"out/_SUCCESS", "out/c=a%2Fb/part-r-00000", "out/c=x__0x25__3F/part-0"},
		lo.Map(stored, func(item *container.BlobItem, _ int) string { return *item.Name }))
}
