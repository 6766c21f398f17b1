COPY (
  SELECT city, sum(quantity) FROM read_parquet('@IN@/*/*.parquet', hive_partitioning = true) WHERE day = 500 GROUP BY city ORDER BY city
) TO '@OUT@' (FORMAT csv, DELIMITER '\t', HEADER false, QUOTE '');
