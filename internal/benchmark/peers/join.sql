COPY (
  SELECT region, sum(quantity)
  FROM read_parquet('@IN@') AS sales JOIN read_parquet('@ITEMS@') AS customers ON sales.customer = customers.id
  GROUP BY region ORDER BY region
) TO '@OUT@' (FORMAT csv, DELIMITER '\t', HEADER false, QUOTE '');
