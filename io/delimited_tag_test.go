package io_test

import (
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/io"
)

type payment struct {
	Cents int64     `csv:"net, EUR" parquet:",decimal(12,2)"`
	Rate  *uint8    `csv:"rate,decimal(3,1)"`
	Day   time.Time `csv:",date"`
}

func TestDecimalsAndDatesKeepTheirMeaning(t *testing.T) {
	day := time.Date(2026, 1, 4, 0, 0, 0, 0, time.UTC)
	payments := []payment{{3702, new(uint8(255)), day}, {-5, nil, day}}
	for want, options := range map[string][]io.Option{
		"\"net, EUR\",rate,Day\n37.02,25.5,2026-01-04\n-0.05,,2026-01-04\n":             nil,
		"\"net, EUR\",rate,Day\n\"37,02\",\"25,5\",04.01.2026\n\"-0,05\",,04.01.2026\n": {io.DecimalComma(), io.TimeLayout("02.01.2006")},
	} {
		assert.Equal(t, want, lo.Must(writeTable(t, tableOf(payments...), io.CSVOutput, options...)))
		assert.Equal(t, payments, inputValues(t, io.CSVInput[payment](inputFile(t, "in", want), options...)))
	}
	for cell, want := range map[string]int64{"37": 3700, ".5": 50, "1.500": 150, "1,234.5": 123450, "1e2": 10000, "-9999999999.99": -999999999999} {
		got := inputValues(t, io.TSVInput[payment](inputFile(t, "in", cell+"\t\t2026-01-04"), io.NoHeader(), io.Thousands(",")))
		assert.Equal(t, want, got[0].Cents, cell)
	}
	for line, want := range map[string]string{
		"0.001\t\t2026-01-04": "more decimal places", "10000000000\t\t2026-01-04": "more digits", "1e30\t\t2026-01-04": "more digits",
		"1,5\t\t2026-01-04": "io.DecimalComma", "1\t25.6\t2026-01-04": "out of range", "1\t-1\t2026-01-04": "out of range",
		"1\t\t2026-01-04 09:00": "midnight", "Payments\t2026": "io.SkipLines", "net\trate\tday": "io.SkipLines",
	} {
		_, err := io.TSVInput[payment](inputFile(t, "in", line), io.NoHeader()).Collect(t.Context())
		require.ErrorContains(t, err, want, line)
	}
	for want, bad := range map[string]payment{"more digits": {Cents: 1e12}, "midnight": {Day: day.Add(1)}} {
		_, err := writeTable(t, tableOf(bad), io.CSVOutput)
		require.ErrorContains(t, err, want)
	}
}

func TestAMaybeIsItsValueOrNull(t *testing.T) {
	type cells struct {
		N chain.Maybe[int]
		S chain.Maybe[string]
	}
	type joined struct {
		A int
		B chain.Maybe[csvNote]
	}
	flat := []cells{{chain.Maybe[int]{Value: 7, OK: true}, chain.Maybe[string]{OK: true}}, {}}
	nested := []joined{{1, chain.Maybe[csvNote]{Value: csvNote{2, "x"}, OK: true}}, {A: 3}}

	const table = "N,S\n7,\"\"\n,\n"
	assert.Equal(t, table, lo.Must(writeTable(t, tableOf(flat...), io.CSVOutput)))
	assert.Equal(t, flat, inputValues(t, io.CSVInput[cells](inputFile(t, "in", table))))
	assert.Equal(t, "A,B.ID,B.Text\n1,2,x\n3,,\n", lo.Must(writeTable(t, tableOf(nested...), io.CSVOutput)))
	assert.Equal(t, "ID,Text\n2,x\n,\n", lo.Must(writeTable(t, tableOf(nested[0].B, nested[1].B), io.CSVOutput)))
	assert.Equal(t, nested, inputValues(t, io.CSVInput[joined](inputFile(t, "in", "A,B.ID,B.Text\n1,2,x\n3,,\n"))))
	_, err := io.CSVInput[joined](inputFile(t, "in", "A,B.ID,B.Text\n1,,x\n")).Collect(t.Context())
	require.ErrorContains(t, err, `column 2 (B.ID): "" is a missing value`)

	const lines = `{"A":1,"B":{"ID":2,"Text":"x"}}` + "\n" + `{"A":3,"B":null}` + "\n"
	assert.Equal(t, lines, lo.Must(writeTable(t, tableOf(nested...), io.JSONLinesOutput)))
	assert.Equal(t, nested, inputValues(t, io.JSONLinesInput[joined](inputFile(t, "in", lines))))
}
