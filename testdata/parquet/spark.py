"""Makes the spark_*.parquet files in the current folder. Spark 4.1.2 wrote them."""

import glob
import shutil
import tempfile

from pyspark.sql import SparkSession

spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.ui.enabled", "false")
    .config("spark.driver.host", "127.0.0.1")
    .getOrCreate()
)

DAYS = """SELECT date(d) AS day, timestamp(d || ' 12:30:00Z') AS at, timestamp_ntz'1500-03-01 12:30:00' AS local,
    array(named_struct('day', date(d))) AS nested
    FROM VALUES ('2024-02-29'), ('1900-01-01'), ('1582-10-15'), ('1582-10-04'), ('1500-03-01'), ('1500-02-28'), ('0001-01-01'), ('-0044-03-15') AS t(d)"""
FAR = """SELECT timestamp(t) AS at
    FROM VALUES ('9999-12-31 03:00:00Z'), ('290000-12-30 23:00:00.000001Z'), ('-5000-01-01 01:00:00Z'), ('1500-03-01 00:00:00Z') AS t(t)"""

for name, query, mode, stored, zone in [
    ("legacy_int96", DAYS, "LEGACY", "INT96", "UTC"),
    ("legacy_micros", DAYS, "LEGACY", "TIMESTAMP_MICROS", "UTC"),
    ("legacy_zoned", DAYS, "LEGACY", "INT96", "America/Los_Angeles"),
    ("far", FAR, "CORRECTED", "INT96", "UTC"),
]:
    spark.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", mode)
    spark.conf.set("spark.sql.parquet.int96RebaseModeInWrite", mode)
    spark.conf.set("spark.sql.parquet.outputTimestampType", stored)
    spark.conf.set("spark.sql.session.timeZone", zone)
    with tempfile.TemporaryDirectory() as folder:
        spark.sql(query).coalesce(1).write.parquet(folder + "/out")
        shutil.copy(glob.glob(folder + "/out/*.parquet")[0], f"spark_{name}.parquet")
