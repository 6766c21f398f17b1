"""Makes the arrow_*, polars_* and fastparquet_* files in the current folder, with pyarrow 27.0.0, Polars 2.2.0 and fastparquet 2026.11.0."""

import base64

import fastparquet
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe

s, ms, us, ns = (pa.duration(unit) for unit in ("s", "ms", "us", "ns"))
durations = pa.table(
    {
        "s": pa.array([2], s),
        "ms": pa.array([2], ms),
        "plain": [2],
        "list": pa.array([[2, 3]], pa.list_(us)),
        "group": pa.array(
            [{"name": "a", "ns": 2}], pa.struct({"name": pa.string(), "ns": ns})
        ),
        "map": pa.array([[("k", 2)]], pa.map_(pa.string(), s)),
    }
)
pq.write_table(durations, "arrow_durations.parquet", write_statistics=False)
pl.DataFrame({"s": pl.Series([2000], dtype=pl.Duration("ms"))}).write_parquet(
    "polars_durations.parquet"
)

# Arrow for Rust stores these types as plain integers.
stored = pa.table(
    {"at": [86401], "day": [86400000], "clock": pa.array([61], pa.int32())}
)
meant = pa.schema(
    {"at": pa.timestamp("s"), "day": pa.date64(), "clock": pa.time32("s")}
)
with pq.ParquetWriter(
    "arrow_seconds.parquet", stored.schema, store_schema=False
) as writer:
    writer.write_table(stored)
    writer.add_key_value_metadata({"ARROW:schema": base64.b64encode(meant.serialize())})

halves = np.array([1.5, -2, 65504, 2**-24, -np.inf, -0.0, np.nan], np.float16)
pq.write_table(pa.table({"half": halves}), "arrow_halves.parquet")

# With pages this small, a list of booleans gets one with no entries.
lists = pa.array([[True] * (i % 4) for i in range(4)])
pq.write_table(
    pa.table({"list": lists}),
    "arrow_empty_pages.parquet",
    data_page_version="2.0",
    data_page_size=50,
    write_batch_size=2,
)


class PlainKeys(pe.KmsClient):  # type: ignore[misc]
    def wrap_key(self, key: bytes, _: str) -> bytes:
        return base64.b64encode(key)


keys = pe.CryptoFactory(lambda _: PlainKeys()).file_encryption_properties(
    pe.KmsConnectionConfig(),
    pe.EncryptionConfiguration(
        footer_key="f",
        column_keys={"c": ["secret"]},
        plaintext_footer=True,
        double_wrapping=False,
    ),
)
pq.write_table(
    pa.table({"secret": [1, 2], "open": [3, 4]}),
    "arrow_encrypted.parquet",
    encryption_properties=keys,
)

frame = pd.DataFrame(
    {
        "at": pd.to_datetime(["2024-02-29", "1969-12-31"]).as_unit("ns"),
        "word": ["a", ""],
    }
)
fastparquet.write(
    "fastparquet_appended.parquet", frame, times="int96", compression="GZIP"
)
fastparquet.write(
    "fastparquet_appended.parquet", frame, times="int96", compression="LZ4", append=True
)
