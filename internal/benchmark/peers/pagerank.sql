CREATE TABLE links AS FROM read_csv('@IN@', columns={'source':'BIGINT', 'target':'BIGINT'}, delim='\t', header=false, auto_detect=false);
CREATE TABLE nodes AS
  SELECT id, sum(out)::BIGINT AS degree, 1::DOUBLE AS rank, 1::DOUBLE AS change
  FROM (SELECT source AS id, 1 AS out FROM links UNION ALL SELECT target, 0 FROM links) GROUP BY id;
-- round
SET VARIABLE sums = (SELECT {change: sum(change), even: coalesce(sum(rank) FILTER (degree = 0), 0) / count(*)} FROM nodes);
CREATE OR REPLACE TABLE nodes AS
  SELECT id, degree, 0.15 + 0.85 * (coalesce(got, 0) + getvariable('sums').even) AS rank, abs(0.15 + 0.85 * (coalesce(got, 0) + getvariable('sums').even) - nodes.rank) AS change
  FROM nodes LEFT JOIN (SELECT target AS id, sum(rank / degree) AS got FROM links JOIN nodes ON id = source GROUP BY target) USING (id);
-- round
COPY (SELECT id, rank / (SELECT count(*) FROM nodes) FROM nodes ORDER BY id) TO '@OUT@' (FORMAT csv, DELIMITER '\t', HEADER false);
