SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
       sum(l_extendedprice * (1 - l_discount)), sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
       avg(l_quantity)::DECIMAL(18, 2), avg(l_extendedprice)::DECIMAL(18, 2), avg(l_discount)::DECIMAL(18, 2), count(*)
FROM '@IN@/lineitem.parquet'
WHERE l_shipdate <= DATE '1998-09-02'
GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus
