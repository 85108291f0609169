"""What reports on the workloads must say, whether their trace is fresh or stored."""

import math

from harness import SOURCE


def source_of(finding):
    if finding["source"]:
        return finding["source"]
    file = SOURCE / "fdtd-app" / finding["file"].rsplit("/fdtd-app/", 1)[-1]
    return file.read_text().splitlines()[finding["line"] - 1]


def check_naive(test, report, backend):
    found = {}
    for finding in report["findings"]:
        found.setdefault(finding["id"], finding)
    access, gap, copy = (
        found[name] for name in ("uncoalesced-access", "idle-host-work", "transfer-pageable")
    )
    test.assertRegex(access["file"], r"^/.*/fdtd-app/backends/yee\.h$")
    test.assertIn("STORE(own.", source_of(access))
    test.assertIn(access["evidence"]["stride_bytes"], (4 * 256 * 256, 8 * 256 * 256))
    test.assertIn("threadIdx.x" if backend == "cuda" else "vector loop", access["fix"])
    test.assertEqual(gap["function"], "peak_of")
    test.assertIn(
        "download", source_of({**gap, "source": None, "line": gap["evidence"]["from_line"]})
    )
    test.assertEqual(gap["evidence"]["nvtx_range"], "source and check on the host")
    test.assertIn("cudaMemcpy(" if backend == "cuda" else "#pragma acc update", source_of(copy))
    for finding in (access, gap, copy):
        test.assertEqual(finding["ranks"], [0, 1])
        test.assertGreater(finding["saving_ns"], 0)


def check_tuned(test, report, backend):
    """What nobody planted may remain: libgomp's waits, and the packs that GCC takes apart."""
    test.assertIsNotNone(report["memory_run"])
    planted = {"uncoalesced-access", "idle-host-work", "idle-sync", "transfer-pageable"}
    for finding in report["findings"]:
        if backend == "cuda" or finding["evidence"].get("stride_bytes") != 16:
            test.assertNotIn(finding["id"], planted, finding)
    test.assertTrue(report["steady_ns"])


def check_cavity(test, result):
    """Against the dispersion relation of the Yee grid, worked out here and not by the solver."""
    sines = math.sqrt(sum(math.sin(math.pi * m / (2 * result["size"])) ** 2 for m in (1, 2, 3)))
    frequency = 2 * math.asin(0.5 * sines)
    exact = math.cos(frequency * (result["steps"] + 0.5)) / math.cos(frequency / 2)
    test.assertAlmostEqual(result["mode_amplitude"], exact, delta=1e-5)
    test.assertLess(result["mode_error"], 2e-5)
