"""The benchmark's jobs in Polars: polars_jobs.py JOB OUT IN...

Prints the job's seconds, without Python's start-up.
"""

import sys
import time
from typing import Any

import polars as pl
from polars import col


def read(path: str, separator: str, **schema: Any) -> pl.LazyFrame:
    return pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        quote_char=None,
        schema=schema or None,
    )


def write(rows: pl.LazyFrame, out: str) -> None:
    rows.sink_csv(out, separator="\t", include_header=False, quote_style="never")


def wordswithsamecount(out: str, text: str) -> None:
    lines = read(text, "\x01", line=pl.String)
    words = (
        lines.select(word=col("line").str.split(" ").explode()).group_by("word").len()
    )
    words = words.filter(col("word") != "")
    write(words.group_by("len").agg(col("word").sort().str.join(" ")).sort("len"), out)


def sort(out: str, text: str) -> None:
    write(read(text, "\x01", line=pl.String).sort("line"), out)


def fivestar(out: str, ratings: str, movies: str) -> None:
    stars = read(ratings, "\t", who=pl.Int64, id=pl.Int64, stars=pl.Int64, at=pl.Int64)
    means = stars.group_by("id").agg(col("stars").mean()).filter(col("stars") > 4)
    released = pl.nth(2).str.to_datetime("%d-%b-%Y").dt.epoch("s")
    titles = read(movies, "|").select(id=pl.nth(0), title=pl.nth(1), at=released)
    write(means.join(titles, on="id").sort("at", "id"), out)


def sessions(out: str, log: str) -> None:
    hits = read(log, "\t", who=pl.String, t=pl.Int64, page=pl.String)
    fresh = (col("who") != col("who").shift()) | (col("t").diff() > 1800)
    visits = (
        hits.select("who", "t")
        .sort("who", "t")
        .group_by(visit=fresh.fill_null(True).cum_sum())
        .agg(col("who").first(), first=col("t").min(), last=col("t").max(), n=pl.len())
    )
    write(visits.sort("visit").drop("visit"), out)


def total(out: str, log: str) -> None:
    schema = {"country": pl.String, "status": pl.Int64, "bytes": pl.Int64}
    totals = pl.scan_ndjson(log, schema=schema).group_by("country", "status").sum()
    write(totals.sort("country", "status"), out)


def toparquet(out: str, sales: str) -> None:
    schema = {
        "id": pl.Int64,
        "customer": pl.Int64,
        "sold": pl.Datetime("us"),
        "city": pl.String,
        "quantity": pl.Int32,
        "price": pl.Float64,
        "paid": pl.Boolean,
        "item": pl.String,
    }
    pl.scan_csv(sales, schema=schema).sink_parquet(out, compression="snappy")


def tocsv(out: str, sales: str) -> None:
    pl.scan_parquet(sales).sink_csv(out, compression="zstd")


def join(out: str, sales: str, customers: str) -> None:
    sold = pl.scan_parquet(sales).join(
        pl.scan_parquet(customers), left_on="customer", right_on="id"
    )
    write(sold.group_by("region").agg(col("quantity").sum()).sort("region"), out)


if __name__ == "__main__":
    start = time.monotonic()
    globals()[sys.argv[1]](*sys.argv[2:])
    print(time.monotonic() - start)
