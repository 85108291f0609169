"""A trace of PyTorch's profiler gives the same first finding as our recording of the script."""

import sys
from pathlib import Path

from course.lessons import COURSE
from harness import needs, needs_modules

SCRIPT = COURSE / "12-pytorch/start.py"
PROFILED = """import runpy, sys, torch
with torch.profiler.profile(with_stack=True) as profile:
    runpy.run_path(sys.argv[1], run_name="__main__")
profile.export_chrome_trace("profile.json")
"""


def first_finding(shell, trace):
    finding = shell.json("report", trace)["findings"][0]
    return finding["id"], Path(finding["file"]).name


@needs("gpu", "cupti", "yajl")
@needs_modules("torch")
def test_the_first_finding_is_the_same(shell):
    env = {"PYTHONPATH": str(SCRIPT.parent), "PYTHONDONTWRITEBYTECODE": "1"}
    shell.record(sys.executable, SCRIPT, env=env)
    shell.execute(sys.executable, "-c", PROFILED, SCRIPT, env=env)
    assert first_finding(shell, "run") == ("idle-sync", SCRIPT.name)
    assert first_finding(shell, "profile.json") == first_finding(shell, "run")
