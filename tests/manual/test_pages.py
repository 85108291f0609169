"""The manual against the product: its links, tables, flags, queries and code."""

import contextlib
import re
import sqlite3

import pytest

import harness
from harness import SOLVER, SOURCE, TRACES
from manual.links import broken_links, links_of

DOCS = SOURCE / "docs"
README = SOURCE / "README.md"
PAGES = [README, *sorted(DOCS.glob("*.md"))]
TRACE = TRACES / "fdtd-cuda-naive.db"


def rows_of(page, heading):
    """The cells of the first table after a heading."""
    text = page.read_text().split(f"{heading}\n")[1]
    table = re.search(r"^\|---.*\n((?:\|.*\n)+)", text, re.M)[1]
    return [line[1:-1].split("|") for line in table.splitlines()]


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def test_every_link_leads_somewhere():
    assert broken_links([README, *DOCS.rglob("*.md")]) == []


def test_the_readme_lists_every_page_and_command(shell):
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links_of(README))
    listed = [name for row in rows_of(README, "program") for name in quoted(row[0])]
    assert {"record", *listed} == set(shell.commands())


@pytest.mark.parametrize("page", PAGES)
def test_every_file_that_is_named_exists(page):
    for name in re.findall(r"`((?:libtrace|tools|tests|fdtd-app)/[^` ]+)", page.read_text()):
        assert list(SOURCE.glob(name)), f"{page.name}: {name}"


def test_every_command_line_has_flags_that_exist(shell):
    helps = {f"warptrace {name}": shell.read(name, "--help").stdout for name in shell.commands()}
    helps["warptrace-fdtd"] = shell.execute(SOLVER, "--help").stdout
    text = "".join(page.read_text() for page in PAGES)
    lines = re.findall(rf"({'|'.join(helps)}) (.*?)(?: -- |[`|#\n])", text)
    assert len(lines) > 30
    for command, rest in lines:
        for flag in re.findall(r"(?<!\S)--[\w-]+", "" if rest.startswith("-- ") else rest):
            assert f" {flag} " in helps[command], f"{command} {rest}"


def test_the_settings_are_those_of_record(shell):
    text = " ".join(shell.read("record", "--help").stdout.split("Options:")[1].split())
    rows = rows_of(DOCS / "recording.md", "## Settings")
    variables = [quoted(row[1])[0].split("=")[0] for row in rows]
    assert variables == re.findall(r"\[(WARPTRACE_\w+)\]", text)
    for row, variable in zip(rows, variables):
        assert re.search(rf"{quoted(row[0])[-1]} [^[]*\[{variable}\]", text)


def test_the_findings_are_those_that_there_are(shell):
    listed = {id for row in rows_of(DOCS / "findings.md", "# Findings") for id in quoted(row[0])}
    assert listed == {row["id"] for row in shell.json("explain")["explanations"]}


def test_the_schema_has_every_view_and_column(shell):
    common = [quoted(row[0])[0] for row in rows_of(DOCS / "schema.md", "## In every view")]
    told = {
        quoted(row[0])[0]: {*common, *quoted(re.sub(r"\(.*?\)", "", row[2]))}
        for row in rows_of(DOCS / "schema.md", "## Views")
    }
    shell.read("merge", "-o", "new.db", TRACE)
    present = {}
    query = "SELECT v.name, c.name FROM sqlite_master v, pragma_table_info(v.name) c"
    with contextlib.closing(sqlite3.connect(shell.dir / "new.db")) as db:
        for view, column in db.execute(query + " WHERE v.type = 'view'"):
            present.setdefault(view, set()).add(column)
    assert told == present


def test_each_query_has_an_answer(shell):
    queries = blocks(DOCS / "schema.md", "sql")
    assert queries
    killed = TRACES / "faults.db", ("--run", "stuck-faulty")
    for query in queries:
        rows = shell.sql(query, *(killed if "IS NULL" in query else [TRACE]))
        assert rows, query
        assert all(rows[0]), f"{query}{rows}"


@pytest.mark.parametrize("kind", ["analysis", "exporter"])
def test_the_example_compiles(shell, kind):
    examples = blocks(DOCS / "contributing.md", "c")
    (code,) = [example for example in examples if f"const struct {kind} " in example]
    (shell.dir / "example.c").write_text(code)
    flags = shell.execute("pkg-config", "--cflags", "glib-2.0", "jansson", "sqlite3").stdout
    warnings = "-Wall", "-Wextra", "-Werror", "-fsyntax-only"
    shell.execute(
        "cc",
        *warnings,
        "-D_GNU_SOURCE",
        "-DFINDING_MPI_BARRIER=FINDING_NONE",  # the reader adds this row to findings.def
        f"-I{SOURCE}",
        f"-I{harness.TREE}",
        *flags.split(),
        "example.c",
    )
