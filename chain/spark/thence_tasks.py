"""What Thence's Spark application runs on executors.

Each task starts the Go program. Records stay in Go: all that is seen here is
blocks, and the keys that bound them. Package internal/cluster describes the frames.
"""

from __future__ import annotations

import base64
import contextlib
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import zlib
from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from pyspark import SparkFiles, TaskContext

# A block is (low key, high key, bytes), and a frame is (kind, payload). A task's
# items are (op, list of blocks), and last (SUMMARY, (result, checksums by op)).
if TYPE_CHECKING:  # Python 3.8 cannot evaluate these.
    Block = tuple[bytes, bytes, bytes]
    Frame = tuple[bytes, bytes]
    Item = tuple[int, Any]
SUMMARY = -1

PROGRAM = "thence-program"
PAGE_BYTES = 1 << 20
PIECE_BYTES = 128 << 10
STDERR_BYTES = 16 << 10


def write_frame(out: IO[bytes], kind: bytes, payload: bytes = b"") -> None:
    out.write(struct.pack(">cI", kind, len(payload)))
    out.write(payload)


def read_frames(source: IO[bytes]) -> Iterator[Frame]:
    while len(header := source.read(5)) == 5:
        kind, size = struct.unpack(">cI", header)
        payload = source.read(size)
        if len(payload) < size:
            return
        yield kind, payload


def failure(kind: str, payload: bytes) -> RuntimeError:
    """Returns an error that the driver can pick out of Spark's account of it."""
    return RuntimeError(f"thence-{kind}[{base64.b64encode(payload).decode()}]")


def keep_tail(source: IO[bytes], tail: bytearray) -> None:
    """Copies a worker's errors to the executor's log, and keeps the last of them."""
    while chunk := os.read(source.fileno(), 1 << 16):
        tail += chunk
        del tail[:-STDERR_BYTES]
        with contextlib.suppress(OSError):
            os.write(2, chunk)


def start_worker(
    stack: contextlib.ExitStack,
) -> tuple[subprocess.Popen[bytes], IO[bytes], IO[bytes]]:
    """Starts the program with two pipes of its own, so that it may print what it likes."""
    program = Path(SparkFiles.get(PROGRAM)).absolute()
    context = TaskContext.get()
    folders = os.environ.get("SPARK_LOCAL_DIRS", tempfile.gettempdir()).split(",")
    (its_in, to_worker), (from_worker, its_out) = os.pipe(), os.pipe()
    host = {
        "In": its_in,
        "Out": its_out,
        "Shared": str(program.parent),
        "TempDir": os.path.abspath(folders[os.getpid() % len(folders)]),
        "Cores": context.cpus() if context else 1,
    }
    stack.enter_context(contextlib.suppress(BrokenPipeError))
    feed = stack.enter_context(os.fdopen(to_worker, "wb", 1 << 18))
    output = stack.enter_context(os.fdopen(from_worker, "rb", 1 << 18))
    # Reading this standard input fails, where an empty one would pass for the driver's.
    stdin = os.open(os.devnull, os.O_WRONLY)
    try:
        worker = subprocess.Popen(
            [program],
            env={**os.environ, "THENCE_WORKER": json.dumps(host)},
            pass_fds=(its_in, its_out),
            stdin=stdin,
            stdout=2,
            stderr=subprocess.PIPE,
        )
    except OSError as error:
        text = (
            f"the program cannot run on {socket.gethostname()} ({sys.platform}, {os.uname().machine}): {error.strerror}; "
            "build it for that system with CGO_ENABLED=0, and name that file with -spark-binary or spark.Binary"
        )
        raise failure("text", text.encode()) from None
    finally:
        for descriptor in (its_in, its_out, stdin):
            os.close(descriptor)
    stack.enter_context(worker)
    stack.callback(worker.kill)
    return worker, feed, output


def run_task(job: bytes, frames: Iterable[Frame]) -> Iterator[Item]:
    with contextlib.ExitStack() as stack:
        worker, feed, output = start_worker(stack)
        tail = bytearray()
        draining = threading.Thread(
            target=keep_tail, args=(worker.stderr, tail), daemon=True
        )
        draining.start()
        # A worker reads all before it writes. If it has died, its status says more than the pipe.
        with contextlib.suppress(BrokenPipeError):
            write_frame(feed, b"J", job)
            feed.flush()
            for kind, payload in frames:
                write_frame(feed, kind, payload)
            write_frame(feed, b"E")
            feed.flush()
        finished = yield from read_items(output)
        status = worker.wait()
        draining.join(5)
    if not finished:
        how = (
            f"was killed by signal {-status}"
            if status < 0
            else f"exited with status {status}"
        )
        text = (
            f"a worker on {socket.gethostname()} {how} before it had finished its task"
        )
        if status == 0:
            text += (
                ": the program must reach the same executions there as on the driver"
            )
        raise failure(
            "text", (text.encode() + (b":\n" + tail if tail else b"")).rstrip()
        )


def read_items(output: IO[bytes]) -> Generator[Item, None, bool]:
    """Yields what a worker writes, and returns whether it got to the end."""
    page: list[Block] = []
    page_op = size = 0
    checksums: dict[int, int] = {}
    for kind, payload in read_frames(output):
        if kind == b"F":
            raise failure("worker", payload)
        op, low, high = (
            struct.unpack_from(">III", payload) if kind == b"B" else (SUMMARY, 0, 0)
        )
        if page and (op != page_op or size > PAGE_BYTES):
            yield page_op, page
            page, size = [], 0
        if op == SUMMARY:
            yield SUMMARY, (payload, checksums)
            return True
        start = 12 + low + high
        page.append(
            (payload[12 : 12 + low], payload[12 + low : start], payload[start:])
        )
        page_op, size = op, size + len(payload)
        checksums[op] = zlib.crc32(payload[start : start + 4], checksums.get(op, 0))
    return False


def route_blocks(
    op: int,
    read_as: int,
    ends: list[bytes],
    first: int,
    checksums: list[int] | None,
    worker: int,
    items: Iterable[Item],
) -> Iterator[tuple[int, Frame]]:
    """Yields one worker's blocks, in pieces, for each range that they overlap. An empty last end is no end."""
    bounds = ends if ends[-1] else ends[:-1]
    pieces: dict[int, bytearray] = {}
    number = 0
    for item_op, content in items:
        if (
            item_op == SUMMARY
            and checksums
            and content[1].get(op, 0) != checksums[worker]
        ):
            raise failure(
                "text",
                b"a task that was run again, after its executor was lost, gave other records or another order than before: "
                b"functions must not depend on chance, the time or the order of a Go map, and a query must give the same result",
            )
        for low, high, block in content if item_op == op else ():
            start = bisect_right(bounds, low)
            for target in [
                t
                for t, piece in pieces.items()
                if t < start or len(piece) > PIECE_BYTES
            ]:
                yield first + target, (b"P", bytes(pieces.pop(target)))
            for target in range(start, min(bisect_right(bounds, high) + 1, len(ends))):
                if target not in pieces:
                    header = struct.pack(">III", read_as, worker, number)
                    pieces[target] = bytearray(header)
                pieces[target] += block
            number += 1
    for target, piece in pieces.items():
        yield first + target, (b"P", bytes(piece))
