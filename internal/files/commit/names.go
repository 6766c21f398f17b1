package commit

import (
	"regexp"
	"strings"
)

const (
	// SequenceFile is the format of parts that have no ending, and are not text.
	SequenceFile = ".seq"

	partPrefix = "part-"

	hadoopStaging = "_temporary"
	// summaryFile lists the row groups of all a dataset's Parquet files, so it is wrong once any is replaced or added.
	summaryFile = "_metadata"

	uuid = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`
)

var (
	formatsByStart = map[string]string{"SEQ\x06": SequenceFile, "PAR1": ".parquet"}

	// appended stands for partPrefix in the name of an appended part, and has the number of its job.
	appended = regexp.MustCompile(`^part-seq(\d{8,})-[0-9a-f]{8}-`)
	// partStem is how Thence, Hadoop, Spark, pyarrow and Dask name a part.
	partStem = regexp.MustCompile(`^(?:part[-.]\d+|\w+-[mr]-\d{5,})(?:-(?:tid-\d+-)?` + uuid + `(?:[-_]\d+)*(?:[-.]c\d{3,})?)?$`)
	// partitionStem is how DuckDB, pyarrow, Hive and Polars do. Outside a partition, a person might too.
	partitionStem = regexp.MustCompile(`^(?:data_\d+|(?:data_)?` + uuid + `|[0-9a-f]{32}-\d+|0\d{5}_\d+(?:_copy_\d+)?|0|0000[0-9a-f]{4})$`)
	codecEnding   = regexp.MustCompile(`\.(?:gz|gzip|zst|zstd|lz4|lz4hadoop|lz4raw|bz2|snappy|deflate|zlib|xz|br|lzo|lzo_deflate)$`)
	formatEnding  = regexp.MustCompile(`\.(?:parquet|csv|tsv|json|jsonl|ndjson|orc|avro|arrow|feather|xml|seq|txt)$`)
	mapFile       = regexp.MustCompile(`/(?:data|index|bloom)?$`)
	checksum      = regexp.MustCompile(`(^|/)\.([^/]+)\.crc$`)
	bookkeeping   = regexp.MustCompile(`^(?:_SUCCESS|_metadata|_common_metadata|_(?:started|committed)_\w+|_temporary/.*|[^/]*_\$folder\$)$`)
	// litter is what operating systems drop into a folder.
	litter = regexp.MustCompile(`^(?i:\.DS_Store|\._[^/]*|\.localized|Icon\r|(?:eh)?Thumbs\.db|desktop\.ini|\.directory|\.nfs[0-9a-f]+|\.fuse_hidden[0-9a-f]+|[^/]*:Zone\.Identifier)$`)
)

// A role is what a file's name says of it.
type role struct {
	// part says that it holds rows, and format is then its ending.
	part   bool
	format string
	// foreign says that no job is known to have written it, and hidden that readers skip it too.
	foreign, hidden bool
}

// roleOf takes a name inside its partition, if any, with a slash after a folder's.
// It knows the usual endings, and the output's own.
func roleOf(name string, partitioned bool, ownEnding string) role {
	checked := checksum.ReplaceAllString(name, "$1$2")
	if name == "" || bookkeeping.MatchString(checked) || litter.MatchString(name) {
		return role{hidden: strings.HasPrefix(name, hadoopStaging)}
	}
	stem := codecEnding.ReplaceAllString(mapFile.ReplaceAllString(checked, ""), "")
	format := formatEnding.FindString(stem)
	if ownEnding != "" && strings.HasSuffix(stem, ownEnding) {
		format = ownEnding
	}
	stem = codecEnding.ReplaceAllString(strings.TrimSuffix(stem, format), "")
	switch {
	case partStem.MatchString(appended.ReplaceAllString(stem, partPrefix)), partitioned && partitionStem.MatchString(stem):
		return role{part: checked == name, format: format}
	case name[0] == '.' || name[0] == '_':
		return role{foreign: true, hidden: true}
	}
	// Under a name of its writer's choosing, a file of rows still shows the dataset's columns and format.
	rows := format != "" && format != ".txt" && (partitioned || format == ownEnding) && !strings.Contains(name, "/")
	return role{foreign: true, part: rows, format: format}
}

// formatName gives the endings of one format one name.
func formatName(ending string) string {
	switch ending {
	case ".json", ".ndjson":
		return ".jsonl"
	case ".txt":
		return ""
	}
	return ending
}

// IsPartition reports whether a folder's name is column=value.
func IsPartition(name string) bool { return strings.Index(name, "=") > 0 && name[0] != '.' }

// splitPartition cuts a relative name after its column=value folders.
func splitPartition(name string) (folder, rest string) {
	for rest = name; ; {
		first, after, isFolder := strings.Cut(rest, "/")
		if !isFolder || !IsPartition(first) {
			return strings.TrimSuffix(name[:len(name)-len(rest)], "/"), rest
		}
		rest = after
	}
}
