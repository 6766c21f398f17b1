package parquet

import (
	"bytes"
	"io"
	"reflect"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/schema"
)

func TestOnlyColumnsThatReadersCannotMergeConflict(t *testing.T) {
	type row struct {
		ID    int64
		At    time.Time
		Price int64 `parquet:",decimal(10,2)"`
		Items []struct{ Name string }
		Took  time.Duration `parquet:",millis"`
	}
	layout := lo.Must(NewLayout(schema.Of(reflect.TypeFor[row](), schema.Parquet)))
	items := func(name parquet.Node) parquet.Node { return parquet.List(parquet.Group{"Name": name}) }
	for i, c := range []struct {
		theirs   parquet.Group
		conflict string
	}{
		{theirs: parquet.Group{"ID": parquet.Optional(parquet.Leaf(parquet.Int64Type)), "day": parquet.Date()}},
		{theirs: parquet.Group{"ID": parquet.Int(64), "At": parquet.Leaf(parquet.Int96Type), "Price": parquet.Decimal(2, 9, parquet.Int32Type), "Items": items(parquet.String()), "Took": parquet.Int(64), "more": parquet.String()}},
		{parquet.Group{"ID": parquet.String()}, `its column "ID" is STRING, and the output's INT(64,true)`},
		{parquet.Group{"ID": parquet.Int(32)}, `"ID"`},
		{theirs: parquet.Group{"Took": parquet.Int(64)}},
		{parquet.Group{"Took": parquet.Time(parquet.Microsecond)}, `"Took"`},
		{parquet.Group{"ID": parquet.Uint(64)}, `"ID"`},
		{parquet.Group{"At": parquet.Date()}, `"At" is DATE`},
		{parquet.Group{"Price": parquet.Decimal(3, 10, parquet.Int64Type)}, `"Price"`},
		{parquet.Group{"Items": items(parquet.Int(64))}, `"Items.list.element.Name"`},
		{parquet.Group{"Items": parquet.String()}, "a list"},
		{parquet.Group{"id": parquet.Int(64)}, `the column "id" and no "ID"`},
	} {
		var file bytes.Buffer
		require.NoError(t, parquet.NewGenericWriter[any](&file, parquet.NewSchema("theirs", c.theirs)).Close())
		err := layout.Conflict(io.NewSectionReader(bytes.NewReader(file.Bytes()), 0, int64(file.Len())), []string{"Day"})
		if c.conflict == "" {
			assert.NoError(t, err, i)
		} else {
			assert.ErrorContains(t, err, c.conflict, i)
		}
	}
	for unit, conflicts := range map[string]bool{"1ms": false, "1s": true} {
		var file bytes.Buffer
		theirs := parquet.NewSchema("theirs", parquet.Group{"Took": parquet.Int(64)})
		require.NoError(t, parquet.NewGenericWriter[any](&file, theirs, parquet.KeyValueMetadata("thence.duration.Took", unit)).Close())
		assert.Equal(t, conflicts, layout.Conflict(io.NewSectionReader(bytes.NewReader(file.Bytes()), 0, int64(file.Len())), nil) != nil, unit)
	}
}
