COPY (
  SELECT country, status, sum(bytes)
  FROM read_json('@IN@', format='newline_delimited', columns={'country':'VARCHAR','status':'BIGINT','bytes':'BIGINT'})
  GROUP BY country, status ORDER BY country, status
) TO '@OUT@' (FORMAT csv, DELIMITER '\t', HEADER false, QUOTE '');
