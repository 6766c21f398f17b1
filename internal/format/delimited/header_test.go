package delimited

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

type item struct {
	ItemName string
	Count    int `csv:"qty"`
}

func TestSavedFormsReadAsTheCleanFile(t *testing.T) {
	for name, text := range map[string]string{
		"clean":             "ItemName,qty\nnut,5\nbolt,7\n",
		"other order":       "qty,ItemName\n5,nut\n7,bolt",
		"case and spaces":   " ITEMNAME ,Qty \nnut,5\nbolt,7\n",
		"words":             "Item name,qty\nnut,5\nbolt,7\n",
		"underscores":       "item_name,qty\nnut,5\nbolt,7\n",
		"semicolons":        "itemname;qty;note, if any\nnut;5;a,b\nbolt;7;\n",
		"tabs":              "itemname\tqty\r\nnut\t5\r\nbolt\t7\r\n",
		"bars":              "itemname|qty\rnut|5\rbolt|7\r",
		"sep line":          "sep=;\nitemname;qty\nnut;5\nbolt;7\n",
		"title":             "Stock in March\n\nitemname,qty\nnut,5\nbolt,7\n",
		"padded title":      "Stock;\n;\nitemname;qty\nnut;5\nbolt;7\n",
		"title with quotes": "\"Stock\" at 5\"\n# by: us\nitemname,qty\nnut,5\nbolt,7\n",
		"empty rows":        "\nitemname,qty\n\nnut,5\n  \n,\n\"\",\"\"\nbolt,7\n,\n\n",
		"trailing columns":  "itemname,qty,,\nnut,5,,\nbolt,7\n",
		"trailing in rows":  "itemname,qty\nnut,5,,\nbolt,7, \n",
		"spaces in numbers": "itemname,qty\nnut, 5 \nbolt,7\t\n",
		"space after":       "qty, itemname\n5, nut\n7, \"bolt\"\n",
		"aligned":           "itemname | qty\nnut      |   5\nbolt     |   7\n",
		"all quoted":        "\"itemname\",\"qty\"\n\"nut\",\"5\"\n\"bolt\",\"7\"\n",
		"quoted tabs":       "\"itemname\"\t\"qty\"\n\"nut\"\t5\n\"bolt\"\t7\n",
		"index column":      ",itemname,qty\n0,nut,5\n1,bolt,7\n",
	} {
		for _, dialect := range []Dialect{commas, tabs} {
			got, err := read[item](Search{Dialect: dialect}, text)
			require.NoError(t, err, name)
			assert.Equal(t, []item{{"nut", 5}, {"bolt", 7}}, got, name)
		}
	}
}

func TestSpacesStayUnlessTheHeaderShowsThem(t *testing.T) {
	got, err := read[item](Search{Dialect: commas}, "qty,itemname\n5, nut \n")
	require.NoError(t, err)
	assert.Equal(t, []item{{" nut ", 5}}, got)
	got, err = read[item](Search{Dialect: commas}, " qty , itemname \n5,nut\n7, bolt \n")
	require.NoError(t, err)
	assert.Equal(t, []item{{"nut", 5}, {" bolt ", 7}}, got)
}

func TestHeaderFaults(t *testing.T) {
	for text, message := range map[string]string{
		"itemname,amount\nnut,5\n":          `there is no column "qty"; the columns found are "itemname", "amount"`,
		"Stock\nitemname;amount\nnut;5\n":   `the columns found are "itemname", "amount"`,
		"a;b;c\n1;2;3\n":                    `the columns found are "a", "b", "c"`,
		"nut,5\nbolt,7\n":                   "io.NoHeader()",
		"itemname,qty,qty\nnut,5,6\n":       `"qty" could be column 2 ("qty") or column 3`,
		"itemname,QTY,Qty\nnut,5,6\n":       "could be column 2",
		"bolt,7\nitemname,qty\nnut,5\n":     "could be a record",
		"itemname,qty,\"note\nnut,5,what\n": "never closed",
	} {
		_, err := read[item](Search{Dialect: commas}, text)
		require.ErrorContains(t, err, message, text)
	}
	_, err := read[item](Search{Dialect: commas, Fixed: true}, "itemname;qty\nnut;5\n")
	require.ErrorContains(t, err, `found are "itemname;qty"`)
}

func TestFindRows(t *testing.T) {
	for _, c := range []struct {
		dialect Dialect
		text    string
		want    []string
	}{
		{commas, "\na,b,\n1,2,\n", []string{"a", "b"}},
		{commas, "a;b, c;d\n1;2,5;3\n", []string{"a", "b, c", "d"}},
		{commas, "a,b;c;d\n1,2\n", []string{"a", "b;c;d"}},
		{commas, "\"a\";\"b\"\n", []string{"a", "b"}},
		{commas, "a, b\n", []string{"a", "b"}},
		{commas, "a\n1;2\n", []string{"a"}},
		{tabs, "a,b\t \"c\"\t\n", []string{"a,b", ` "c"`, ""}},
		{commas, "\n\n", nil},
	} {
		table, err := FindRows(Search{Dialect: c.dialect, Decode: asStored}, c.text, true)
		require.NoError(t, err)
		assert.Equal(t, c.want, table.Names, c.text)
	}
}

func FuzzFind(f *testing.F) {
	f.Add("title\n\"qty\"; itemname\n5; nut\n", true)
	f.Add("sep=|\nqty|itemname|\"\n", false)
	binding, _ := bind[item](true)
	f.Fuzz(func(t *testing.T, text string, whole bool) {
		search := Search{Dialect: commas, Decode: asStored}
		if table, err := binding.Find(search, text, whole); err == nil {
			_, err = binding.Decoder(table, schema.Notation{}, mem.AddressOf(new(item)))
			require.NoError(t, err)
			require.LessOrEqual(t, table.Start, len(text))
		}
		table, err := FindRows(search, text, whole)
		var row Row
		rows := NewRowDecoder(table, &row)
		for at := table.Start; err == nil && at < len(text); {
			all, _ := table.Dialect.split(nil, math.MaxInt, text, at)
			next, found, _ := rows.Decode(text, at)
			require.Equal(t, all.next, next)
			at = next
			if found && len(table.Names) > 0 {
				require.Equal(t, all.cells[:len(table.Names)], row.Cells)
			}
		}
	})
}
