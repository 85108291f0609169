"""Makes pages, from stored traces and from changed copies of them, and reads their data back."""

import base64
import collections
import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing

import harness

NAIVE = harness.TRACES / "fdtd-cuda-naive.db"
ROW_KINDS = "ranges openacc thread idle stream managed messages path".split()
Slice = collections.namedtuple("Slice", "label start end count busy source lead target bytes")
Label = collections.namedtuple("Label", "is_failure hue line name detail file function source")
Row = collections.namedtuple("Row", "id kind title rank slices")

HOSTILE = (
    "</script><img src=x onerror=alert(1)><!--<script>'\"`${alert(2)}`&amp;"
    "@SLICES@\\\x1b[31m\u202e\u2028\U0001f600"
)
POISON = [
    "UPDATE string SET text = text || :name WHERE id IN (SELECT name FROM shape UNION "
    "SELECT short_name FROM shape UNION SELECT name FROM nvtx_event UNION "
    "SELECT source FROM frame UNION SELECT function FROM frame UNION SELECT file FROM frame)",
    "UPDATE stack SET function = function || :name, file = file || :name",
    "UPDATE process SET command = :name, host = :name || CAST(x'ff' AS TEXT)",
    "UPDATE device SET name = :name",
    "INSERT INTO note VALUES (1000, 'cuda', :name)",
]


def numbers_in(data):
    number = shift = 0
    for byte in data:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield number
            number = shift = 0


class Page:
    """A second reader of the format that tools/output/view/slices.h describes."""

    def __init__(self, path, said=""):
        self.path, self.said = path, said  # `said` is the standard error of `view`
        self.html = path.read_text(encoding="utf-8")
        self.parts = dict(re.findall(r'<script id="(\w+)-data"[^>]*>([^<]*)</script>', self.html))
        self.report = json.loads(self.parts["report"])
        self.timeline = json.loads(self.parts["timeline"])

    def labels(self):
        texts = base64.b64decode(self.parts["texts"]).decode().split("\0")
        numbers = numbers_in(base64.b64decode(self.parts["labels"]))
        return [Label(*n[:3], *(texts[at] for at in n[3:])) for n in zip(*[numbers] * 8)]

    def rows(self, *kinds):
        labels, data, at = self.labels(), base64.b64decode(self.parts["slices"]), 0
        packed = [(one["rank"], row) for one in self.timeline["processes"] for row in one["rows"]]
        packed += [(None, self.timeline["path"])] if self.timeline["path"] else []
        for rank, (number, kind, title, _, size, _) in packed:
            at += size
            if ROW_KINDS[kind] in kinds:
                slices = list(self.unpack(numbers_in(data[at - size : at]), labels))
                yield Row(number, ROW_KINDS[kind], title, rank, slices)

    def slices(self, *kinds):
        return [one for row in self.rows(*kinds) for one in row.slices]

    @staticmethod
    def unpack(numbers, labels):
        time = 0
        for head in numbers:
            time += next(numbers)
            ns = next(numbers)
            bundle = (next(numbers), next(numbers)) if head & 1 else (1, ns)
            launch = (next(numbers), next(numbers)) if head & 2 else (0, 0)
            rest = [next(numbers) if head & flag else 0 for flag in (4, 8)]
            yield Slice(labels[head >> 4], time, time + ns, *bundle, *launch, *rest)


def view(shell, trace, *flags, program=harness.ANALYZER):
    said = shell.execute(program, "view", trace, "-o", "page.html", *flags).stderr
    return Page(shell.dir / "page.html", said)


def changed(shell, statements, trace=NAIVE, name=HOSTILE):
    copy = shutil.copyfile(trace, shell.dir / "changed.db")
    with closing(sqlite3.connect(copy)) as database, database:
        for statement in statements:
            database.execute(statement, {"name": name})
    return copy


def generated(shell, ranks, events, *flags):
    script = harness.SOURCE / "tests" / "bench" / "generate.py"
    shell.execute(sys.executable, "-B", script, "generated", ranks, events, *flags)
    return shell.dir / "generated"
