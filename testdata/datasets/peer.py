"""Reads and writes partitioned datasets as another tool: peer.py duckdb|pyarrow|spark.

Each line of standard input is a request, in JSON, and gets one line in answer: the
rows of its dataset. A request with rows first adds them to that dataset.
"""

import datetime
import json
import os
import subprocess
import sys
import uuid
from collections.abc import Callable
from typing import Any

Row = dict[str, Any]
Peer = Callable[[str, str, list[Row]], list[Row]]

COLUMNS = "id BIGINT, note STRING, at TIMESTAMP, day DATE, city STRING, shard INT"
PARTITIONS = ["day", "city", "shard"]


def typed(row: Row) -> Row:
    return row | {
        "at": datetime.datetime.fromisoformat(row["at"]),
        "day": datetime.date.fromisoformat(row["day"]),
    }


def duckdb(folder: str, form: str, rows: list[Row]) -> list[Row]:
    script = "SET TimeZone = 'UTC';"
    if rows:
        script += f"""COPY (SELECT id::BIGINT AS id, note, "at"::TIMESTAMPTZ AS "at",
            day::DATE AS day, city, shard::INT AS shard
            FROM read_json('/dev/stdin', format = 'array', columns = {dict.fromkeys(rows[0], "VARCHAR")}))
            TO '{folder}' (FORMAT {form}, PARTITION_BY ({", ".join(PARTITIONS)}),
            {"APPEND" if os.path.exists(folder) else "OVERWRITE"});"""
    script += f"FROM read_{form}('{folder}/**/*.{form}*');"
    command = [os.environ["THENCE_DUCKDB"], "-init", os.devnull, "-bail", "-json"]
    printed = subprocess.check_output(
        [*command, "-c", script], input=json.dumps(rows).encode()
    )
    return list(json.loads(printed))


def pyarrow(folder: str, form: str, rows: list[Row]) -> list[Row]:
    import pyarrow.dataset

    if rows:
        pyarrow.dataset.write_dataset(
            pyarrow.Table.from_pylist([typed(row) for row in rows]),
            folder,
            format=form,
            partitioning=PARTITIONS,
            partitioning_flavor="hive",
            basename_template=f"batch-{uuid.uuid4().hex}-{{i}}.{form}"
            if os.path.exists(folder)
            else None,
            existing_data_behavior="overwrite_or_ignore",
        )
    dataset = pyarrow.dataset.dataset(folder, format=form, partitioning="hive")
    return list(dataset.to_table().to_pylist())


def spark(folder: str, form: str, rows: list[Row]) -> list[Row]:
    from pyspark.sql import SparkSession

    session = (
        SparkSession.builder.master("local[1]")
        .config("spark.ui.enabled", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.hadoop.fs.defaultFS", "file:///")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
        .getOrCreate()
    )
    if rows:
        frame = session.createDataFrame([typed(row) for row in rows], COLUMNS)
        frame.write.partitionBy(*PARTITIONS).save(folder, form, "append", header=True)
    read = session.read.load(folder, form, header=True)
    return [row.asDict() for row in read.collect()]


def plain(row: Row) -> Row:
    """Gives every tool's values one form. Not all of them infer each type."""
    at = datetime.datetime.fromisoformat(str(row["at"]))
    return row | {
        "id": int(row["id"]),
        "at": at.replace(tzinfo=at.tzinfo or datetime.UTC).isoformat(),
        "day": str(row["day"]),
        "shard": row["shard"] and int(row["shard"]),
    }


peers: dict[str, Peer] = {"duckdb": duckdb, "pyarrow": pyarrow, "spark": spark}
# Whatever the tools print must stay out of the answers.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
for line in sys.stdin:
    request = json.loads(line)
    found = peers[sys.argv[1]](request["folder"], request["format"], request["rows"])
    print(json.dumps([plain(row) for row in found]), file=answers, flush=True)
