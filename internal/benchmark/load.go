package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// postgres is the URL of a server to load, as .ci/servers gives it.
var postgres = os.Getenv("THENCE_POSTGRES")

const loadedTable = "thence_benchmark"

func psql(commands ...string) []string {
	args := []string{os.Getenv("THENCE_PSQL"), "-X", "-q", "-v", "ON_ERROR_STOP=1", "-d", postgres}
	for _, command := range commands {
		args = append(args, "-c", command)
	}
	return args
}

func quoted(path string) string { return "'" + strings.ReplaceAll(path, "'", "''") + "'" }

func makeTable(ctx context.Context, _ string) error {
	_, err := output(ctx, psql("DROP TABLE IF EXISTS "+loadedTable, "CREATE TABLE "+loadedTable+
		" (id bigint, customer bigint, sold timestamp, city text, quantity int, price numeric(12,2), paid boolean, item text)", "CHECKPOINT")...)
	return err
}

func exportTable(ctx context.Context, out string) error {
	_, err := output(ctx, psql(`\copy (SELECT * FROM `+loadedTable+" ORDER BY id) TO "+quoted(out), "DROP TABLE "+loadedTable)...)
	return err
}

var thenceLoad = contestant{
	name: "Thence", after: exportTable,
	before: func(ctx context.Context, out string) error {
		if _, err := output(ctx, "go", "build", "-C", "io/database/internal/drivers", "-o", filepath.Join(*workDir, "bin")+"/", "./load"); err != nil {
			return err
		}
		return makeTable(ctx, out)
	},
	command: func(in []string, _ string) []string { return thence("load").command(in, loadedTable) },
}

var psqlCopy = contestant{name: `psql's \copy`, before: makeTable, after: exportTable, command: func(in []string, _ string) []string {
	return psql(`\copy ` + loadedTable + " FROM " + quoted(in[0]) + " (FORMAT csv, HEADER)")
}}
