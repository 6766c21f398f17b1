"""The Spark application behind Thence's chain/spark.

It carries out the commands of the Go program that submitted it, and ends with it.
"""

from __future__ import annotations

import base64
import contextlib
import gc
import json
import os
import queue
import re
import shutil
import socket
import sys
import threading
import time
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from pyspark import RDD, SparkConf, SparkContext, StorageLevel
from thence_tasks import (
    PROGRAM,
    SUMMARY,
    read_frames,
    route_blocks,
    run_task,
    write_frame,
)

if TYPE_CHECKING:
    from thence_tasks import Frame, Item


def explain(error: Exception) -> Frame:
    text = str(getattr(error, "java_exception", error))
    if marked := re.search(r"thence-(worker|text)\[([A-Za-z0-9+/=]*)\]", text):
        return b"F" if marked[1] == "worker" else b"X", base64.b64decode(marked[2])
    if "Checkpoint block rdd_" in text:
        return b"X", (
            b"a cache's records were lost with the executors that held them: "
            b"it has two copies only while the application has two executors or more"
        )
    text = text.partition("Driver stacktrace:")[0]
    lines = [
        line
        for line in text.splitlines()
        if line.strip() and not re.match(r"\s+(at |\.\.\. )", line)
    ]
    return b"X", ("Spark: " + "\n\t".join(lines[-20:] or [repr(error)])).encode(
        errors="replace"
    )


def mebibytes(size: str) -> int:
    """Reads one of Spark's sizes, whose default unit is the mebibyte."""
    match = re.fullmatch(r"(\d+)([kmgt]?)(b?)", size.strip().lower())
    if not match:
        raise ValueError(f"{size!r} is not a size")
    unit = match[2] or match[3] or "m"
    return int(match[1]) << (10 * "bkmgt".index(unit)) >> 20


def enabled(conf: SparkConf, key: str) -> bool:
    return bool(conf.get(key, "").strip().lower() == "true")


def tasks_per_executor(conf: SparkConf) -> int:
    cores = int(conf.get("spark.executor.cores", "1"))
    return max(1, cores // int(conf.get("spark.task.cpus", "1")))


def usual_overhead(conf: SparkConf) -> int:
    """Returns the mebibytes that Spark would give an executor beside its heap."""
    factor = "0.1"
    if conf.get("spark.master", "").startswith("k8s"):
        factor = conf.get("spark.kubernetes.memoryOverheadFactor", factor)
    factor = conf.get("spark.executor.memoryOverheadFactor", factor)
    share = int(float(factor) * mebibytes(conf.get("spark.executor.memory", "1g")))
    usual = max(share, mebibytes(conf.get("spark.executor.minMemoryOverhead", "384")))
    return mebibytes(conf.get("spark.executor.memoryOverhead", str(usual)))


def first_executors(conf: SparkConf) -> int | None:
    """Returns how many executors Spark asks for at its start, or None if it takes what is free."""
    if conf.get("spark.master").startswith("local"):
        return 0
    if enabled(conf, "spark.dynamicAllocation.enabled"):
        return max(
            int(conf.get("spark.executor.instances", "0")),
            int(conf.get("spark.dynamicAllocation.minExecutors", "0")),
            int(conf.get("spark.dynamicAllocation.initialExecutors", "0")),
        )
    if conf.get("spark.master").startswith("spark:"):
        return None
    return int(conf.get("spark.executor.instances", "2"))


def configure(command: dict[str, Any]) -> SparkConf:
    SparkContext._ensure_initialized()  # Until then a SparkConf lacks what spark-submit was given.
    conf = SparkConf().setAll(list(command["Conf"].items()))
    if conf.contains("spark.executor.pyspark.memory"):
        raise ValueError(
            "spark.executor.pyspark.memory caps address space, which a Go program cannot run under: unset it"
        )
    if conf.get("spark.app.name") == Path(__file__).name:
        conf.setAppName(command["Name"])
    conf.setIfMissing("spark.ui.showConsoleProgress", "false")
    # Spark removes a shuffle's files only once the driver has collected its garbage.
    conf.setIfMissing("spark.cleaner.periodicGC.interval", "15s")
    # An executor would otherwise take a minute to see a new one that could hold a cache's second copy.
    conf.setIfMissing("spark.storage.cachedPeersTtl", "100")
    if conf.get("spark.master", "").startswith("local"):
        conf.setIfMissing("spark.ui.enabled", "false")
        conf.setIfMissing("spark.driver.host", "127.0.0.1")
        conf.setIfMissing("spark.driver.bindAddress", "127.0.0.1")
    overhead = usual_overhead(conf) + tasks_per_executor(conf) * command["TaskMiB"]
    return conf.set("spark.executor.memoryOverhead", f"{overhead}m")


class Application:
    """Carries out commands, one at a time. Each is a method that returns its reply."""

    context: SparkContext
    conf: SparkConf

    def __init__(self, folder: Path, out: IO[bytes]) -> None:
        self.folder, self.out = folder, out
        # By stage: its tasks' items, and the checksums that they first had.
        self.kept: dict[int, tuple[RDD[Item], list[dict[int, int]]]] = {}
        # By stage that is a cache: the executors that there were when it last had its copies.
        self.caches: dict[int, set[str]] = {}
        self.fetching: RDD[Frame] | None = None
        self.least_slots: int | None = None
        self.idle, self.stopping = threading.Event(), threading.Event()

    def start(self, command: dict[str, Any]) -> str:
        self.conf = configure(command)
        self.context = SparkContext(conf=self.conf)
        self.context.setLogLevel("WARN")
        self.context.addPyFile((self.folder / "thence_tasks.py").as_uri())
        self.share({"Name": PROGRAM})
        gc.freeze()  # That makes each collection quick.
        return str(self.context.applicationId)

    def slots(self, _: dict[str, Any]) -> int:
        """Spark counts only the cores that have registered, so those on their way are added."""
        if self.conf.contains("spark.default.parallelism"):
            return max(1, int(self.conf.get("spark.default.parallelism")))
        if self.least_slots is None:
            asked = first_executors(self.conf)
            if asked is None:
                self.await_executors()
            self.least_slots = (asked or 0) * tasks_per_executor(self.conf)
        cpus = int(self.conf.get("spark.task.cpus", "1"))
        return max(1, self.least_slots, int(self.context.defaultParallelism) // cpus)

    def executors(self) -> set[str]:
        """Returns their addresses, and the driver's."""
        status = self.context._jsc.sc().getExecutorMemoryStatus()
        return set(status.keys().mkString(" ").split())

    def await_executors(self) -> None:
        """Waits until some have registered, and then none for a second. A standalone master starts them all at once."""
        known, deadline = 1, time.monotonic() + 30
        while time.monotonic() < deadline and not self.stopping.wait(0.05):
            if (registered := len(self.executors())) > known:
                known, deadline = registered, time.monotonic() + 1

    def share(self, command: dict[str, Any]) -> None:
        self.context.addFile((self.folder / command["Name"]).as_uri())

    def release(self, command: dict[str, Any]) -> None:
        self.fetching = None
        self.caches.pop(command["Stage"], None)
        if kept := self.kept.pop(command["Stage"], None):
            kept[0].unpersist()
        gc.collect()  # Shuffles stay on disk while Python's garbage refers to them.

    def replicate(self, stage: int) -> None:
        """Puts a stage's items on two executors. That stands in for their lineage, which would grow with a loop's rounds.

        It is a job of its own since a copy waits for any attempt that is writing the same block, however slow.
        """
        (items, checksums), executors = self.kept[stage], self.executors()
        copy = self.context.union([items])
        copy.persist(StorageLevel.DISK_ONLY_2).localCheckpoint()
        try:
            copy._jrdd.count()  # This starts no Python.
        except Exception:
            copy.unpersist()
            raise
        self.kept[stage], self.caches[stage] = (copy, checksums), executors
        items.unpersist()

    def mend_caches(self) -> None:
        """Spark replaces a lost copy only if another executor is there at that moment."""
        executors = self.executors() if self.caches else set()
        for stage, before in self.caches.items():
            if executors != before and len(executors) > 2:
                if self.fewest_copies(self.kept[stage][0]) == 1:
                    self.replicate(stage)
                self.caches[stage] = executors

    def fewest_copies(self, items: RDD[Item]) -> int:
        blocks = self.context._jsc.sc().env().blockManager().master()
        block_id = self.context._jvm.org.apache.spark.storage.RDDBlockId
        return min(
            int(blocks.getLocations(block_id(items.id(), partition)).size())
            for partition in range(items.getNumPartitions())
        )

    def routed(self, route: dict[str, Any]) -> RDD[tuple[int, Frame]]:
        items, checksums = self.kept[route["Stage"]]
        ends = [base64.b64decode(keys["End"] or "") for keys in route["Ranges"]]
        expected = (
            [of_task.get(route["Op"], 0) for of_task in checksums]
            if route["Positional"]
            else None
        )
        return items.mapPartitionsWithIndex(
            partial(
                route_blocks, route["Op"], route["As"], ends, route["First"], expected
            )
        )

    def run(self, command: dict[str, Any]) -> None:
        self.release(command)
        self.context.setJobDescription(command["Name"])
        self.mend_caches()
        frames = [
            (b"A", base64.b64decode(assignment))
            for assignment in command["Assignments"]
        ]
        if command["Routes"]:
            sources = [
                self.context.parallelize(list(enumerate(frames)), 1),
                *map(self.routed, command["Routes"]),
            ]
            # Sources with one partitioner are united partition by partition.
            shuffled = [source.partitionBy(len(frames), int) for source in sources]
            inputs = self.context.union(shuffled).values()
        else:
            inputs = self.context.parallelize(frames, len(frames))
        if inputs.getNumPartitions() != len(frames):
            raise RuntimeError("this version did not keep a partition for each task")
        items = inputs.mapPartitions(
            partial(run_task, base64.b64decode(command["Job"]))
        )
        if command["Keep"]:
            items.persist(StorageLevel.DISK_ONLY)
            # Unlike items, a plain RDD does not keep Python's references to earlier rounds.
            items = RDD(items._jrdd, self.context, items._jrdd_deserializer)
            self.kept[command["Stage"]] = items, []
        # Counters travel here, with the one attempt that counts. Accumulators would count retries too.
        for result, checksums in (
            items.filter(lambda item: item[0] == SUMMARY).values().collect()
        ):
            write_frame(self.out, b"R", result)
            if command["Keep"]:
                self.kept[command["Stage"]][1].append(checksums)
        if enabled(self.conf, "spark.speculation"):
            self.settle()
        if command["Caches"]:
            self.replicate(command["Stage"])

    def fetch(self, command: dict[str, Any]) -> None:
        route, target = command["Route"], command["Target"]
        if len(route["Ranges"]) == 1:
            frames = self.routed(route).values().collect()
        else:
            if target == 0 or self.fetching is None:
                self.fetching = (
                    self.routed(route).partitionBy(len(route["Ranges"]), int).values()
                )
            frames = self.context.runJob(
                self.fetching, lambda partition: partition, [target]
            )
        for kind, payload in frames:
            write_frame(self.out, kind, payload)

    def carry_out(self, command: dict[str, Any]) -> None:
        try:
            reply = (
                b"D",
                json.dumps(getattr(self, command["Do"])(command["With"])).encode(),
            )
        except Exception as error:  # noqa: BLE001 - whatever it is, the Go program reports it
            reply = explain(error)
            self.settle()
        self.idle.set()
        write_frame(self.out, *reply)
        self.out.flush()

    def settle(self) -> None:
        """Waits for the last job's killed tasks to stop writing, so that their files can be removed."""
        with contextlib.suppress(Exception):
            tracker = self.context.statusTracker()
            job = tracker.getJobInfo(max(tracker.getJobIdsForGroup()))
            deadline = time.monotonic() + 10
            while job and time.monotonic() < deadline:
                time.sleep(0.2)
                if not any(
                    info and info.numActiveTasks
                    for info in map(tracker.getStageInfo, job.stageIds)
                ):
                    return

    def listen(self, source: IO[bytes], commands: queue.Queue[dict[str, Any]]) -> None:
        """Passes commands on, cancels one when asked, and ends the application when the Go program ends."""
        with contextlib.suppress(Exception):
            for kind, payload in read_frames(source):
                if kind == b"C":
                    self.idle.clear()
                    self.stopping.clear()
                    commands.put(json.loads(payload))
                # A job may be submitted just after a cancel, so it is repeated.
                while kind == b"S" and not self.idle.wait(0.1):
                    self.stopping.set()
                    self.context.cancelAllJobs()
        self.end()

    def end(self) -> None:
        try:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.context.stop()
        finally:
            os._exit(0)


def main() -> None:
    folder = Path(sys.argv[1])
    connection = socket.socket(socket.AF_UNIX)
    application = Application(folder, connection.makefile("wb"))
    try:
        connection.connect(str(folder / "socket"))
        commands: queue.Queue[dict[str, Any]] = queue.Queue()
        threading.Thread(
            target=application.listen,
            args=(connection.makefile("rb"), commands),
            daemon=True,
        ).start()
        while True:
            application.carry_out(commands.get())
    finally:
        application.end()


if __name__ == "__main__":
    main()
