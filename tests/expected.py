"""What reports on the workloads must say, whether their trace is fresh or stored."""

import math
import re

import pytest

from harness import SOURCE


def source_of(finding):
    if finding["source"]:
        return finding["source"]
    # A stored trace may have the solver's file in another folder.
    (file,) = (SOURCE / "fdtd-app").rglob(finding["file"].rsplit("/", 1)[-1])
    return file.read_text().splitlines()[finding["line"] - 1]


def check_naive(report, backend):
    found = {}
    for finding in report["findings"]:
        found.setdefault(finding["id"], finding)
    access, gap, copy = (
        found[name] for name in ("uncoalesced-access", "idle-host-work", "transfer-pageable")
    )
    assert re.search(r"^/.*/fdtd-app/backends/yee\.h$", access["file"])
    assert "STORE(own." in source_of(access)
    assert access["evidence"]["stride_bytes"] in (4 * 256 * 256, 8 * 256 * 256)
    assert ("threadIdx.x" if backend == "cuda" else "vector loop") in access["fix"]
    assert gap["function"] == "peak_of"
    assert gap["evidence"]["from_line"] in [caller["line"] for caller in copy["callers"]]
    assert gap["evidence"]["nvtx_range"] == "source and check on the host"
    assert ("cudaMemcpy(" if backend == "cuda" else "#pragma acc update") in source_of(copy)
    for finding in (access, gap, copy):
        assert finding["ranks"] == [0, 1]
        assert finding["saving_ns"] > 0


def check_tuned(report, backend):
    """What nobody planted may remain: libgomp's waits, and the packs that GCC takes apart."""
    assert report["memory_run"] is not None
    planted = {"uncoalesced-access", "idle-host-work", "idle-sync", "transfer-pageable"}
    for finding in report["findings"]:
        if backend == "cuda" or finding["evidence"].get("stride_bytes") != 16:
            assert finding["id"] not in planted, finding
    assert report["steady_ns"]


def check_cavity(result):
    """Against the dispersion relation of the Yee grid, worked out here and not by the solver."""
    sines = math.sqrt(sum(math.sin(math.pi * m / (2 * result["size"])) ** 2 for m in (1, 2, 3)))
    frequency = 2 * math.asin(0.5 * sines)
    exact = math.cos(frequency * (result["steps"] + 0.5)) / math.cos(frequency / 2)
    assert result["mode_amplitude"] == pytest.approx(exact, abs=1e-5)
    assert result["mode_error"] < 2e-5
