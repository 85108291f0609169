"""A program may give each of its NVTX ranges a name of its own, such as the number of a step."""

from altered import altered
from harness import WARPTRACE

NAMED_RANGES = """
CREATE TEMP TABLE step AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {})
    SELECT i, p.id + 100000 + i AS id, p.start_ns + 10 * i AS start_ns
    FROM n, (SELECT * FROM process WHERE pass = 'timeline' ORDER BY start_ns DESC LIMIT 1) p;
INSERT INTO string SELECT id, 'step ' || i FROM step;
INSERT INTO nvtx_event SELECT id, 0, NULL, id, 0, 1, 0, start_ns, 5 FROM step"""


def peak_mib(shell, *arguments):
    return shell.peak_kib(WARPTRACE, *arguments) >> 10


def test_memory_grows_in_step_with_the_names(shell):
    half = altered(shell, "pair-host", NAMED_RANGES.format(500_000), "half.db")
    million = altered(shell, "pair-host", NAMED_RANGES.format(1_000_000), "million.db")
    query = "SELECT count(DISTINCT name) FROM nvtx_ranges WHERE name LIKE 'step %'"
    assert shell.value(query, million) == "1000000"
    for command in ["report"], ["view", "-o", "page.html"]:
        peak = peak_mib(shell, *command, million)
        assert peak < 400
        assert peak < 2.2 * peak_mib(shell, *command, half)
