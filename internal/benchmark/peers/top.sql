COPY (SELECT id, customer, price FROM read_parquet('@IN@') ORDER BY price DESC, id LIMIT 100) TO '@OUT@' (FORMAT csv, DELIMITER '\t', HEADER false, QUOTE '');
