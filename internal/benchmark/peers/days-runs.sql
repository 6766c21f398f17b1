COPY (SELECT *, id // 333334 AS day FROM '@IN@') TO '@OUT@' (FORMAT parquet, PARTITION_BY day);
