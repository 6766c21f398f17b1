COPY (SELECT *, customer % 30 AS day FROM '@IN@') TO '@OUT@' (FORMAT parquet, PARTITION_BY day);
