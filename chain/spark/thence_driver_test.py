"""Tests of the settings that a test cluster is too small to show. They need no JVM."""

from __future__ import annotations

import io
import time
import unittest
from pathlib import Path
from unittest import mock

from pyspark import SparkConf
from thence_driver import Application, configure

DYNAMIC = "dynamicAllocation.enabled=true"


def properties(text: str) -> dict[str, str]:
    return dict(f"spark.{pair}".split("=") for pair in text.split())


class Registering(Application):
    """Has executors of four cores, which register at the given times."""

    def __init__(self, conf: str, times: list[float]) -> None:
        super().__init__(Path(), io.BytesIO())
        self.conf = SparkConf().setAll(list(properties(conf).items()))
        self.times = [time.monotonic() + seconds for seconds in times]
        self.context = self

    def executors(self) -> set[str]:
        return {"driver", *(str(t) for t in self.times if t <= time.monotonic())}

    @property
    def defaultParallelism(self) -> int:
        """Is that of Spark's CoarseGrainedSchedulerBackend."""
        return max(4 * (len(self.executors()) - 1), 2)


class Settings(unittest.TestCase):
    def test_tasks_are_added_to_the_overhead_that_spark_would_give(self) -> None:
        for conf, want in {
            "": 384 + 1000,
            "executor.memory=10g": 1024 + 1000,
            "executor.memory=10g executor.memoryOverheadFactor=0.5": 5120 + 1000,
            "executor.minMemoryOverhead=2g": 2048 + 1000,
            "executor.memoryOverhead=100 executor.minMemoryOverhead=2g": 100 + 1000,
            # PySpark's 0.4 on Kubernetes is set only in cluster mode.
            "master=k8s://h executor.memory=10g": 1024 + 1000,
            "master=k8s://h kubernetes.memoryOverheadFactor=0.5": 512 + 1000,
            "master=yarn kubernetes.memoryOverheadFactor=0.5": 384 + 1000,
            "executor.cores=7 task.cpus=2": 384 + 3000,
        }.items():
            with mock.patch("pyspark.SparkContext._ensure_initialized"):
                got = configure({"Conf": properties(conf), "TaskMiB": 1000})
            self.assertEqual(got.get("spark.executor.memoryOverhead"), f"{want}m", conf)

    def test_slots_count_executors_that_have_yet_to_register(self) -> None:
        cases: list[tuple[str, list[float], int]] = [
            ("master=spark://h", [0.1, 0.2, 0.3], 12),
            ("master=spark://h default.parallelism=7 task.cpus=2", [], 7),
            ("master=yarn executor.instances=50 executor.cores=4", [0], 200),
            ("master=k8s://h executor.cores=4 task.cpus=2", [], 4),
            (f"master=yarn {DYNAMIC} dynamicAllocation.minExecutors=9", [], 9),
            (f"master=spark://h {DYNAMIC}", [0], 4),
        ]
        for conf, times, want in cases:
            self.assertEqual(Registering(conf, times).slots({}), want, conf)


if __name__ == "__main__":
    unittest.main()
