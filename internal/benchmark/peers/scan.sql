COPY (SELECT sum(id), sum(customer), sum(price) FROM read_parquet('@IN@')) TO '@OUT@' (FORMAT csv);
