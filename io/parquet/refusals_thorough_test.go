//go:build thorough

package parquet_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWhatCannotBeExactIsRefusedByName(t *testing.T) {
	type recursive struct{ Next []recursive }
	for want, err := range map[string]error{
		`types.parquet: no column "Total" for the field struct.Total; the columns found are "id", "flag"`: readError[struct{ Total int }](t, sample),
		`no column "Y" in "point" for the field struct.Point.Y; the columns found are "x", "tags"`:        readError[struct{ Point *struct{ Y int } }](t, sample),

		`.parquet:2: the column "tiny" holds null, which does not fit the field struct.Tiny (int): make the field a pointer`: readError[struct{ Tiny int }](t, sample),

		`"word" holds null`:                    readError[struct{ Word string }](t, sample),
		`"point" holds null`:                   readError[struct{ Point point }](t, sample),
		`"numbers.list.element" holds null`:    readError[struct{ Numbers []int }](t, sample),
		`"tiny" holds -128`:                    readError[struct{ Tiny *uint64 }](t, sample),
		`"u32" holds 4294967295`:               readError[struct{ U32 *int32 }](t, sample),
		`"u64" holds 18446744073709551615, wh`: readError[struct{ U64 *int64 }](t, sample),
		`U64 (float64): it would be ro`:        readError[struct{ U64 *float64 }](t, sample),
		`"big" holds 9007199254740993`:         readError[struct{ Big *float64 }](t, sample),
		`Tenth (float32): it would be`:         readError[struct{ Tenth *float32 }](t, sample),
		`it is not a whole number`:             readError[struct{ Tenth *int }](t, sample),
		`tagged decimal(18,2)`:                 readError[struct{ Price *int64 }](t, sample),
		`"price" holds 1234567890123.45`:       readError[struct{ Price *float32 }](t, sample),
		`a string holds any decimal`:           readError[struct{ Huge *float64 }](t, sample),
		`it is not UTF-8`:                      readError[struct{ Data *string }](t, sample),
		`it has 2 bytes`:                       readError[struct{ Data *[3]byte }](t, sample),
		`it is infinite`:                       readError[struct{ Never *time.Time }](t, sample),
		`"micros" is TIMESTAMP`:                readError[struct{ Micros *int64 }](t, sample),
		`"day" is DATE`:                        readError[struct{ Day *int32 }](t, sample),
		`"span" is INTERVAL`:                   readError[struct{ Span []byte }](t, sample),
		`"items" is a list`:                    readError[struct{ Items item }](t, sample),
		`"point" is a struct`:                  readError[struct{ Point []point }](t, sample),
		`use string or []byte`:                 readError[struct{ Word *int }](t, sample),
		`(time.Time): use an integer`:          readError[struct{ Big *time.Time }](t, sample),
		`(time.Duration): use an integer`:      readError[struct{ Big *time.Duration }](t, sample),
		`no exported field`:                    readError[struct{ id int }](t, "absent"),
		`struct.F: func() has no Parquet type`: readError[struct{ F func() }](t, "absent"),
		`contains itself`:                      readError[recursive](t, "absent"),
		`two kinds of nil`:                     readError[struct{ P *[]int }](t, "absent"),
		`"optional" is not one of`: readError[struct {
			ID int `parquet:",optional"`
		}](t, "absent"),
		`option does not apply to int`: readError[struct {
			ID int `parquet:",date"`
		}](t, "absent"),
		`Huge (int64): it is out of range`: readError[struct {
			Huge *int64 `parquet:",decimal(18,4)"`
		}](t, sample),
	} {
		assert.ErrorContains(t, err, want)
	}
}

func writeError[T any](t *testing.T, row T) error {
	t.Helper()
	_, err := write(t, []T{row})
	return err
}

func TestWhatCannotBeWrittenExactlyIsRefusedByName(t *testing.T) {
	for want, err := range map[string]error{
		"struct.At: 1970-01-01 00:00:00.000000001 +0000 UTC is finer":    writeError(t, struct{ At time.Time }{time.Unix(0, 1).UTC()}),
		`struct.Name: "\xff" is not UTF-8`:                               writeError(t, struct{ Name string }{"\xff"}),
		"needs its unit in the tag":                                      writeError(t, struct{ Wait time.Duration }{}),
		"differ only in case":                                            writeError(t, struct{ AB, Ab int }{}),
		"keys must be strings or integers":                               writeError(t, struct{ M map[float64]int }{}),
		"written.usual.Day: 1970-01-01 00:00:01 +0000 UTC is not":        writeError(t, written{Day: time.Unix(1, 0).UTC()}),
		"written.Nanos: 0001-01-01 00:00:00 +0000 UTC is out of ran":     writeError(t, written{Nanos: new(time.Time)}),
		"written.usual.Small: -100.00 has more digits than decimal(4,2)": writeError(t, written{Small: -10000}),
		"written.usual.Wait: 1ns is finer":                               writeError(t, written{Wait: 1}),
	} {
		assert.ErrorContains(t, err, want)
	}
}
