package parquet_test

import (
	"crypto/md5"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

const sparkReads = `
import hashlib, sys
from pyspark.sql import SparkSession
spark = (SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").config("spark.sql.session.timeZone", "UTC")
    .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC").getOrCreate())
rows = spark.read.parquet("file://" + sys.argv[1])
print(rows.toJSON().first())
try:
    spark.read.parquet("file://" + sys.argv[2])
except Exception as refusal:
    print("TIMESTAMP(NANOS" in str(refusal))
lines = spark.read.text("file://" + sys.argv[3]).collect()
print(hashlib.md5("".join(line.value + "\n" for line in lines).encode()).hexdigest())
`

// This tries Hadoop's LZ4 too, since Spark takes long to start.
func TestSparkReadsWhatWeWrite(t *testing.T) {
	if os.Getenv("THENCE_SPARK_MASTER") == "" {
		t.Skip("THENCE_SPARK_MASTER is not set")
	}
	// The first lines are noise, which grows when it is compressed.
	random := rand.New(rand.NewPCG(1, 2))
	lines := lo.Times(40_000, func(i int) chain.Pair[struct{}, string] {
		return chain.Pair[struct{}, string]{Value: string(lo.Times(60, func(int) rune { return '!' + random.Int32N(lo.Ternary[int32](i < 9000, 90, 2)) }))}
	})
	text := t.TempDir()
	for name, lines := range map[string][]chain.Pair[struct{}, string]{"full.lz4": lines, "empty.lz4": nil} {
		output := io.TextOutput[struct{}, string](filepath.Join(text, name), io.SingleFile(), io.Compression("lz4hadoop"))
		lo.Must(chain.Of(lines...).Then(output).Execute(t.Context()))
	}
	digest := md5.New()
	for _, line := range lines {
		_, _ = fmt.Fprintln(digest, line.Value)
	}

	var log strings.Builder
	python := exec.CommandContext(t.Context(), os.Getenv("PYSPARK_PYTHON"), "-c", sparkReads,
		lo.Must(write(t, []usual{writtenRows[0].usual})), lo.Must(write(t, writtenRows)), text)
	python.Dir, python.Stderr = t.TempDir(), &log
	out, err := python.Output()
	require.NoError(t, err, log.String())
	assert.Equal(t, `{"Flag":true,"Tiny":-128,"U16":65535,"U32":4294967295,"U64":18446744073709551615,"the count":-2147483648,"Single":1.5,"Double":0.1,`+
		`"Word":"","Data":"AP8=","ID":"8AAAAAAAAAAAAAAAAAAAAQ==","Code":"b2s=","Host":"192.0.2.1","Small":-0.05,"Cents":9999999999999999.99,`+
		`"Day":"1969-12-31","Millis":"1969-12-31T23:59:59.999Z","Micros":"9999-12-31T23:59:59.999Z","Wait":2000,"Nested":[[1,null],[],null],`+
		`"Point":{"X":1,"Tags":["é"]},"Items":[{"SKU":"a","Qty":1},{"SKU":"b","Qty":2}],"Counts":{"a":null,"m":[],"z":[1]}}`+
		fmt.Sprintf("\nTrue\n%x\n", digest.Sum(nil)), string(out))
}
