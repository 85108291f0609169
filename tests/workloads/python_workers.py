"""Workers of multiprocessing, in a program that has a SQLite database of its own.

Usage: python_workers.py LIBRARY START_METHOD, where LIBRARY's work() makes one NVTX mark.
"""

import ctypes
import multiprocessing
import sqlite3
import sys

work = ctypes.CDLL(sys.argv[1]).work


def worker(marks):
    for _ in range(marks):
        work()
    sys.exit(marks)


if __name__ == "__main__":
    database = sqlite3.connect("own.sqlite")
    database.execute("CREATE TABLE statuses (status)")
    work()
    context = multiprocessing.get_context(sys.argv[2])
    workers = [context.Process(target=worker, args=(marks,)) for marks in (2, 3, 4)]
    for process in workers:
        process.start()
    for process in workers:
        process.join()
        database.execute("INSERT INTO statuses VALUES (?)", (process.exitcode,))
    assert database.execute("SELECT sum(status) FROM statuses").fetchone() == (9,)
    print("expect: 1;2;3;4 <- SELECT count(*) FROM nvtx_marks GROUP BY process_id ORDER BY 1")
    print("expect: 4|1 <- SELECT sum(complete), count(DISTINCT run) FROM processes")
