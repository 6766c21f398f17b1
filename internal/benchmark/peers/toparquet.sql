COPY (
  FROM read_csv('@IN@', header=true, auto_detect=false, quote='"', escape='"', columns={
    'id':'BIGINT','customer':'BIGINT','sold':'TIMESTAMP','city':'VARCHAR','quantity':'INTEGER','price':'DOUBLE','paid':'BOOLEAN','item':'VARCHAR'})
) TO '@OUT@' (FORMAT parquet);
