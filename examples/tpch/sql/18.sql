SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity)
FROM '@IN@/customer.parquet', '@IN@/orders.parquet', '@IN@/lineitem.parquet'
WHERE o_orderkey IN (SELECT l_orderkey FROM '@IN@/lineitem.parquet' GROUP BY l_orderkey HAVING sum(l_quantity) > 300)
  AND c_custkey = o_custkey AND o_orderkey = l_orderkey
GROUP BY c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice
ORDER BY o_totalprice DESC, o_orderdate, o_orderkey LIMIT 100
