"""Reads stored recordings, and changes copies of them with SQL."""

import shutil
import sqlite3
from contextlib import closing

from harness import TRACES


def change(file, script):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(script)
    return file


def altered(shell, name, script, to="altered.db"):
    return change(shutil.copyfile(TRACES / f"{name}.db", shell.dir / to), script)


def altered_merge(shell, name, script, to="altered.db"):
    """The same in the current format. The stored recordings are of format 1."""
    (shell.dir / to).unlink(missing_ok=True)
    shell.read("merge", "--run", "all", "-o", to, TRACES / f"{name}.db")
    return change(shell.dir / to, script)


def stock_sqlite(file):
    return sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)


def stored_rows(name, query):
    with closing(stock_sqlite(TRACES / f"{name}.db")) as database:
        return database.execute(query).fetchall()


def of_run(name):
    """A condition on the rows of any table."""
    return f"id >> 32 IN (SELECT id >> 32 FROM process WHERE run = '{name}')"
