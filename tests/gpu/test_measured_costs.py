"""The costs and rates that `record` measures on a real GPU."""

from harness import WORKLOADS, needs

pytestmark = needs("gpu", "cupti")
PROGRAM = (WORKLOADS / "cuda_streams", "devices")
QUERY = "SELECT name, value FROM calibrations WHERE device = 0"


def test_record_measures_once_and_a_bare_preload_uses_that(shell):
    shell.env["XDG_CACHE_HOME"] = str(shell.dir / "cache")
    shell.execute(*PROGRAM, env=shell.preloaded("before"))
    assert shell.sql(QUERY, "before") == []
    shell.record(*PROGRAM)
    rows = shell.sql(QUERY)
    print(rows)
    values = {name: float(value) for name, value in rows}
    assert len(values) == 16
    assert values["launch_overhead_ns"] > values["call_overhead_ns"] > 0
    assert values["pinned_upload_rate"] > values["pageable_upload_rate"]
    assert values["graph_node_ns"] < values["launch_ns"]
    shell.record(*PROGRAM, trace="again")
    shell.execute(*PROGRAM, env=shell.preloaded("bare"))
    assert shell.sql(QUERY, "again") == shell.sql(QUERY, "bare") == rows
