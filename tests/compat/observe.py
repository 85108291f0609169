"""What a build shows of itself and of a trace, as facts that later builds must show too.

Facts are {scope: {name: value}}. They hold no wording and no estimate.
"""

import collections
import contextlib
import csv
import hashlib
import io
import itertools
import json
import re
import sqlite3
import subprocess
import tarfile

UNKNOWN = "null"  # the type of a field that never had a value, which any type may follow
EVIDENCE = "evidence of "
OPERANDS = {"check": ["--forbid=*", "--max-idle=1%", "--min-kernels=1"]}
READERS = "report summary coalescing gaps transfers mpi debug check".split()
# Merging renumbers ids. What a spool's addresses mean depends on the files of the reading machine.
UNSTABLE = re.compile(r"(?<!process)_id$|^clock_error_ns$")
RESOLVED_NAMES = {"function", "file", "line"}
RESOLVED = {*RESOLVED_NAMES, "frames", "notes"}
TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "text",
    list: "list",
    dict: "object",
}


def name_of(archive):
    return archive.name[: -len(".tar.xz")]


def unpack(archive, folder):
    """The trace in an archive, as a path below that folder."""
    subprocess.run(["tar", "-xJf", archive, "-C", folder], check=True, capture_output=True)
    return folder / name_of(archive)


def pack(trace, archive):
    def anonymous(entry):
        entry.uid = entry.gid = 0
        entry.uname = entry.gname = ""
        entry.mode |= 0o644
        return entry

    with tarfile.open(archive, "x:xz") as tar:
        tar.add(trace, name_of(archive), filter=anonymous)


def digest(cells):
    return hashlib.sha256(json.dumps(sorted(map(json.dumps, cells))).encode()).hexdigest()[:8]


class Observer:
    def __init__(self, warptrace, solver, scratch):
        self.program, self.solver, self.scratch = warptrace, solver, scratch
        self.facts = collections.defaultdict(dict)
        self.spools = set()
        self.reads_spool = False

    def run(self, *command, statuses=(0,)):
        words = [str(word) for word in command]
        done = subprocess.run(words, capture_output=True, text=True, check=False, timeout=300)
        assert done.returncode in statuses, f"{words} gave {done.returncode}: {done.stderr}"
        return done.stdout

    def warptrace(self, command, *arguments):
        statuses = (0, 1) if command == "check" else (0,)
        return self.run(self.program, command, *arguments, statuses=statuses)

    @contextlib.contextmanager
    def reading(self, trace):
        self.reads_spool = trace in self.spools
        yield
        self.reads_spool = False

    def note_type(self, scope, name, kind):
        kind = UNKNOWN if self.reads_spool and name in RESOLVED_NAMES else kind
        known = set(self.facts[scope].get(name, UNKNOWN).split("|")) | {kind}
        known -= {UNKNOWN, "integer"} if "number" in known else {UNKNOWN}
        self.facts[scope][name] = "|".join(sorted(known)) or UNKNOWN

    def note_json(self, scope, name, value):
        self.note_type(scope, name, TYPES.get(type(value), UNKNOWN))
        if isinstance(value, list):
            for item in value:
                self.note_json(scope, name + "[]", item)
        elif isinstance(value, dict):
            is_finding = "evidence" in value
            inner = "json of a finding" if is_finding else f"{scope} {name}"
            for key, item in value.items():
                self.note_json(EVIDENCE + value["id"] if key == "evidence" else inner, key, item)

    def read_json(self, command, *arguments):
        told = json.loads(self.warptrace(command, "--format=json", *arguments))
        self.note_json(f"json of {command}", "$", told)
        return told

    def note_flags(self, name, text):
        item = r"^  (?:-(\w),|   ) --([\w-]+)( \S)?.*(?:\n {7}.*)*"
        for flag in re.finditer(item, text, re.M):
            kind = "value" if flag[3] else "switch"
            self.facts[f"flags of {name}"][f"--{flag[2]}"] = kind
            if flag[1]:
                self.facts[f"flags of {name}"][f"-{flag[1]}"] = f"--{flag[2]}"
            for variable in re.findall(r"\[(WARPTRACE_\w+)\]", flag[0]):
                self.facts["variables"][variable] = f"--{flag[2]}"

    def offered(self, *words):
        return self.warptrace("complete", "--", *words, "").split()[1:]

    def note_usage(self):
        for command in self.offered():
            self.note_flags(command, self.warptrace(command, "--help"))
            for flag, kind in self.facts[f"flags of {command}"].items():
                for word in self.offered(command, flag) if kind == "value" else ():
                    self.facts[f"values of {command} {flag}"][word] = "yes"
        for row in self.read_json("explain")["explanations"]:
            self.facts["finding ids"][row["id"]] = row["subject"]
        self.read_json("doctor")

    def note_solver(self):
        text = self.run(self.solver, "--help")
        self.note_flags("warptrace-fdtd", text)
        for stage in re.findall(r"^  (\w+)  ", text, re.M):
            self.facts["values of warptrace-fdtd --stage"][stage] = "yes"
        for flag in "--time-copy", "--cavity":
            told = json.loads(self.run(self.solver, "--json", "--size=32", "--steps=2", flag))
            self.note_json("json of warptrace-fdtd", "$", told)

    def note_csv(self, command, *arguments):
        """A named table keeps each column's place. The default may be several tables as one."""
        for table in ["", *self.offered(command, "--table")]:
            flags = ["--format=csv", f"--table={table}"] if table else ["--format=csv"]
            header = next(csv.reader(io.StringIO(self.warptrace(command, *flags, *arguments))))
            for place, column in enumerate(header, 1):
                self.facts[f"csv of {command} {table}".strip()][column] = place if table else "yes"

    def note_output(self, traces):
        """`traces` are paths by name."""
        runs = "SELECT DISTINCT run FROM processes WHERE pass = 'timeline'"
        for trace in traces.values():
            rows = json.loads(self.warptrace("sql", "--format=json", "--run=all", trace, runs))
            for row, command in itertools.product(rows, READERS):
                operands = *OPERANDS.get(command, ()), trace
                with self.reading(trace):
                    self.read_json(command, "--all", "--run", row["run"], *operands)
        solver = traces["gpu-solver"]
        self.read_json("report", "--rank=0", "--time=0-", "--range=*", "--kernel=*", solver)
        self.note_json("json of export", "$", json.loads(self.warptrace("export", "-o-", solver)))
        calls = {command: [*OPERANDS.get(command, ()), solver] for command in READERS}
        calls["diff"] = [traces["gpu-pair"]]
        calls["model"] = ["--sizes=32^3,48^3,64^3", "--size=128^3", "--ranks=8", traces["sizes"]]
        calls["explain"] = []
        for command, arguments in calls.items():
            self.read_json(command, *arguments)
            self.note_csv(command, *arguments)

    def read_view(self, db, view):
        cursor = db.execute(f"SELECT * FROM {view}")
        rows = cursor.fetchall()
        names = [name for name, *_ in cursor.description]
        columns = {name: [row[place] for row in rows] for place, name in enumerate(names)}
        for name, cells in columns.items():
            for kind in {TYPES.get(type(cell), UNKNOWN) for cell in cells} | {UNKNOWN}:
                self.note_type(f"view {view}", name, kind)
        return columns

    def contents(self, trace):
        """What a trace holds, as stock SQLite sees it in a file that this build has written."""
        is_spool = trace in self.spools
        merged = self.scratch / f"{trace.name}.merged"
        self.warptrace("merge", "--run=all", "-o", merged, trace)
        facts = {}
        with contextlib.closing(sqlite3.connect(merged)) as db:
            views = db.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall()
            for (view,) in views:
                columns = self.read_view(db, view)
                if columns["run"] and not (is_spool and view in RESOLVED):
                    facts[view] = {
                        name: digest(cells)
                        for name, cells in columns.items()
                        if not (UNSTABLE.search(name) or (is_spool and name in RESOLVED))
                    }
                    facts[view]["rows"] = len(columns["run"])
        told = self.read_json("debug", trace)
        facts["faults"] = {finding["id"]: "yes" for finding in told["findings"]}
        if not is_spool:  # whose job is alive or not by the reader's clock
            facts["outcome"] = {"state": told["outcome"]["state"]}
        return facts

    def observe(self, archives):
        """Returns the contents of each trace, and notes the interface in self.facts."""
        traces = {path.name: path for path in (unpack(one, self.scratch) for one in archives)}
        self.spools = {trace for trace in traces.values() if any(trace.glob("**/*.spool"))}
        contents = {}
        for name, trace in traces.items():
            with self.reading(trace):
                contents[name] = self.contents(trace)
        self.note_usage()
        self.note_solver()
        self.note_output(traces)
        return contents
