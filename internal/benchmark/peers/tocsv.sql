COPY (FROM read_parquet('@IN@')) TO '@OUT@' (FORMAT csv, COMPRESSION zstd);
