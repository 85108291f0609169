"""The NCCL probe and its analyses on a host without a GPU. stand_in.h says what is made up."""

import json

import pytest

from harness import SOURCE, WORKLOADS, configured, mpirun, needs, warnings_of
from nccl.verdicts import Verdicts

pytestmark = needs("mpi", "nccl")
PROGRAM = WORKLOADS / "nccl_twins_stand_in"


class TestVerdicts(Verdicts):
    @pytest.fixture
    def program(self):
        return PROGRAM


def record(shell, name="counts", **env):
    return shell.record(*mpirun(3), PROGRAM, name, "fixed", env=env).stdout


@pytest.mark.parametrize("version", ["4", "5"])
def test_older_versions_of_the_interface(shell, version):
    shell.check_expectations(record(shell, STAND_IN_VERSION=version))


@pytest.mark.parametrize("name", ["counts", "nested_counts"])
def test_a_group_that_another_thread_launches_has_ended(shell, name):
    shell.check_expectations(record(shell, name, STAND_IN_NON_BLOCKING="1"))
    events = json.loads(shell.read("export", "-o", "-", "run").stdout)["traceEvents"]
    ends = [row for row in events if row["name"] == "ncclGroupEnd"]
    assert ends
    assert not [row for row in ends if row.get("args", {}).get("unfinished")]


def test_a_static_nccl_with_source_lines_is_not_blamed(shell):
    sources = [*SOURCE.glob("tests/nccl/stand_in_*.c"), SOURCE / "tests/workloads/nccl_twins.c"]
    includes = configured("CUDA_CPPFLAGS") + configured("NCCL_CPPFLAGS")
    shell.execute(
        "mpicc", "-g", "-fPIC", "-D_GNU_SOURCE", "-I", SOURCE, *includes, *sources, "-o", "app"
    )
    shell.check_expectations(shell.record(*mpirun(3), "./app", "counts", "fixed").stdout)


def test_an_nccl_before_version_4_gives_kernels_and_a_note(shell):
    record(shell, STAND_IN_VERSION="3")
    assert shell.rows("SELECT (SELECT count(*) FROM nccl_ops), count(*) FROM kernels") == ["0|27"]
    assert "2.27" in warnings_of(shell.json("mpi", "run"))["nccl-operations-missing"]
    checked = shell.read("check", "--forbid", "nccl-*", "run", status=1).stdout
    assert "no operation of NCCL was recorded" in " ".join(checked.split())


def test_version_4_does_not_match_the_operations_of_graphs(shell):
    record(shell, "graph", STAND_IN_VERSION="4")
    told = shell.json("debug", "run")
    assert "2.28" in warnings_of(told)["nccl-operations-missing"]
    assert told["findings"] == []


def build_site_plugin(shell, name, version):
    flags = ("-shared", "-fPIC", f"-DPLUGIN_VERSION={version}", "-I", SOURCE)
    shell.execute("cc", *flags, SOURCE / "tests/nccl/site_plugin.c", "-o", name)
    return shell.dir / name


def test_a_sites_plugin_is_looked_up_only_where_nccl_looks(shell):
    """NCCL does not go by HOME."""
    file = shell.dir / ".nccl.conf"
    file.write_text(f"NCCL_PROFILER_PLUGIN={build_site_plugin(shell, 'site.so', 6)}\n")
    assert "site: " not in record(shell, HOME=str(shell.dir))
    assert record(shell, NCCL_CONF_FILE=str(file)).count("site: ") == 3


@pytest.mark.parametrize(
    ("version", "variable"), [(4, True), (5, True), (6, True), (5, False)], ids=str
)
def test_a_sites_plugin_is_told_the_same(shell, version, variable):
    def told(output):
        return sorted(line for line in output.splitlines() if line.startswith("site: "))

    plugin = build_site_plugin(shell, "libnccl-profiler.so", version)
    env = {"NCCL_PROFILER_PLUGIN": str(plugin)} if variable else {"LD_LIBRARY_PATH": str(shell.dir)}
    alone = shell.execute(*mpirun(3), PROGRAM, "counts", "fixed", env=env).stdout
    traced = record(shell, **env)
    assert told(traced) == told(alone)
    assert len(told(alone)) == 3
    assert f"5 collectives, {0 if version == 4 else 5} with a parent, 0 open" in told(alone)[0]
    shell.check_expectations(traced)


def test_messages_have_arrows_between_their_kernels(shell):
    record(shell)
    events = json.loads(shell.read("export", "-o", "-", "run").stdout)["traceEvents"]
    tracks = {(row["pid"], row["tid"]) for row in events if row["name"] == "ncclDevKernel_made_up"}
    flows = [row for row in events if row["ph"] in "sf" and row["name"] == "message"]
    assert len(flows) == 2 * 6
    assert {(row["pid"], row["tid"]) for row in flows} == tracks
    assert "ncclGroupEnd" in {row["name"] for row in events if row.get("cat") == "nccl"}
