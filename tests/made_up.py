"""Writes made-up traces, for what our machines cannot record. They are no recordings.

Times are microseconds. A call is blamed on the line that it is given, in `made.cu`."""

import sqlite3

from altered import altered_merge

US = 1000
START = 1000  # of the first call
DEVICE, STREAM, EVENT, RECORD, WAIT, CONTEXT_RECORD, CONTEXT_WAIT = range(7)  # enum sync_kind
UPLOAD, DOWNLOAD, PEER = 0, 1, 3  # enum copy_direction


class Trace:
    """Has the empty tables of the current format, which it takes from a stored recording."""

    def __init__(self, shell, name="made.db"):
        self.path = altered_merge(shell, "pair-syncs", "", name)
        self.database = sqlite3.connect(self.path)
        self.capabilities = self.database.execute("SELECT DISTINCT name FROM capability").fetchall()
        tables = self.database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        for (table,) in tables.fetchall():
            self.database.execute(f"DELETE FROM {table}")
        self.processes = []

    def process(self, gpus=1, mps=None):
        self.processes.append(Process(self, len(self.processes), gpus, mps))
        return self.processes[-1]

    def close(self):
        for process in self.processes:
            process.finish()
        self.database.commit()
        self.database.close()
        return self.path


class Process:
    """`now` is the time of its thread, and `free` says when each stream's work ends."""

    def __init__(self, trace, number, gpus, mps):
        self.database = trace.database
        self.number = number
        self.last_id = number << 32
        self.known = {}
        self.now = START
        self.free = {}
        self.thread = 1
        self.facts = {}  # that replace those of its row
        for (name,) in trace.capabilities:
            self.add("capability", name=name)
        for gpu in range(gpus):
            self.add(
                "device",
                device=gpu,
                name="made up",
                uuid=f"GPU-{gpu}",
                multiprocessors=100,
                uses_mps=mps,
            )

    def add(self, table, **cells):
        self.last_id += 1
        cells.setdefault("id", self.last_id)
        marks = ", ".join("?" * len(cells))
        query = f"INSERT INTO {table} ({', '.join(cells)}) VALUES ({marks})"
        self.database.execute(query, list(cells.values()))
        return cells["id"]

    def shared(self, table, **cells):
        key = (table, *cells.items())
        if key not in self.known:
            self.known[key] = self.add(table, **cells)
        return self.known[key]

    def stack(self, line, function="main"):
        name, file = (self.shared("string", text=text) for text in (function, "made.cu"))
        frame = self.shared("frame", kind=0, function=name, file=file, line=line, is_user=1)
        callsite = self.shared("callsite", frame=frame)
        return self.shared("stack", callsite=callsite, blamed_frame=frame, blamed_depth=0)

    def call(self, name, line, length=1, domain=0):
        call = self.add(
            "api_call",
            function=self.shared("function", name=name, domain=domain),
            stack=self.stack(line),
            thread=self.thread,
            start_ns=self.now * US,
            duration_ns=length * US,
            result=0,
        )
        self.now += length + 1
        return call

    def work(self, table, call, gpu, stream, length, after=0, **cells):
        """It starts once it is launched, its stream is free, and the time `after` has come."""
        start = max(self.now + 1, self.free.get(stream, 0) + 1, after + 1)
        self.free[stream] = start + length
        times = {"start_ns": start * US, "duration_ns": length * US}
        return self.add(table, call=call, device=gpu, stream=stream, **times, **cells)

    def shape(self, text, blocks):
        name = self.shared("string", text=text)
        names = {"name": name, "short_name": name, "mangled_name": name}
        return self.shared("shape", **names, grid_x=blocks, block_x=256)

    def kernel(self, line, gpu, stream, length, after=0, blocks=1000):
        shape = self.shape(f"kernel{line}", blocks)
        call = self.call("cudaLaunchKernel", line, 4)
        self.work("kernel", call, gpu, stream, length, after, shape=shape)

    def copy(self, name, line, gpu, stream, length, size, direction, **cells):
        call = self.call(name, line, 3)
        kinds = {"source_kind": 2 if direction == UPLOAD else 3, "destination_kind": 3}
        self.work(
            "copy", call, gpu, stream, length, bytes=size, direction=direction, **kinds, **cells
        )
        return call

    def sync(self, name, line, kind, until=0, **cells):
        """It returns just after the time `until`."""
        call = self.call(name, line, max(until + 3 - self.now, 1))
        self.add("synchronization", call=call, kind=kind, **cells)

    def finish(self):
        row = {
            "id": self.number << 32,
            "process_id": self.number + 1,
            "run": "made-up",
            "pass": "timeline",
            "host": "made-up",
            "boot_id": "made-up",
            "pid": self.number + 100,
            "command": "made-up",
            "start_ns": 1,
            "end_ns": (max([self.now, *self.free.values()]) + 1) * US,
            "realtime_offset_ns": 0,
            "exited": 1,
            "dropped": 0,
        }
        self.add("process", **{**row, **self.facts})
