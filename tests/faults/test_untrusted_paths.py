"""A trace chooses the paths of its sources. That must not let it show any file of the reader's."""

import ctypes
import ctypes.util
import os
import shutil
import subprocess

import pytest

from altered import altered
from foreign import stored
from harness import WARPTRACE, needs, warnings_of
from view import pages

MARK = "LOCAL_TEXT"


def write(file):
    """The file is older than any trace, so its time does not protect it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"{MARK}\n" * 1000)
    os.utime(file, (10**9, 10**9))
    return file


@pytest.fixture
def home(shell):
    shell.env["HOME"] = str(shell.dir / "home")
    return shell.dir / "home"


@pytest.fixture(autouse=True)
def project(shell, home):
    """The commands run in home/project/build, and home/project is a checkout."""
    shell.dir = home / "project" / "build"
    shell.dir.mkdir(parents=True)
    (home / "project" / ".git").mkdir()
    return home / "project"


def report_shows(shell, trace, *flags):
    return MARK in shell.read("report", "--format", "json", *flags, trace).stdout


def page_shows(shell, trace, *flags):
    shell.read("view", "-o", "page.html", *flags, trace)
    page = pages.Page(shell.dir / "page.html")
    return MARK in page.html + str(page.labels())


def naming(shell, path):
    script = f"""UPDATE frame SET source = NULL;
            UPDATE string SET text = '{path}' WHERE id IN (SELECT file FROM frame)"""
    return altered(shell, "fdtd-cuda-naive", script)


class TestDatabases:
    def test_a_source_of_the_project_is_in_the_report_but_not_in_the_page(self, shell, project):
        write(project / "src/solver.cu")
        for path in project / "src/solver.cu", "../src/solver.cu":
            assert report_shows(shell, naming(shell, path))
            assert not page_shows(shell, naming(shell, path))

    def test_no_other_file_is_shown(self, shell, home):
        outside = write(home / "other/solver.cu")
        write(home / "project-two/solver.cu")
        for name in "credentials", ".env", "key.pem", ".private/solver.cu":
            write(shell.dir / name)
        (shell.dir / "secret.cu").symlink_to("credentials")
        (shell.dir / "outside.cu").symlink_to(outside)
        (shell.dir / "folder").symlink_to(outside.parent)
        (shell.dir / "zero.cu").symlink_to("/dev/zero")
        os.mkfifo(shell.dir / "pipe.cu")
        names = "credentials .env key.pem .private/solver.cu secret.cu outside.cu folder/solver.cu "
        names += "zero.cu pipe.cu ../../other/solver.cu ../../project-two/solver.cu"
        for name in names.split():
            assert not report_shows(shell, naming(shell, name))
            assert not page_shows(shell, naming(shell, shell.dir / name))
            mapped = naming(shell, f"/built/{name}")
            assert not report_shows(shell, mapped, "--source-map", "/built=.")

    def test_the_report_says_how_to_see_a_source_elsewhere(self, shell, home):
        outside = write(home / "other/solver.cu")
        trace = naming(shell, outside)
        value = f"{outside.parent}={outside.parent}"
        wide = {"COLUMNS": "1000"}
        assert value in shell.read("report", trace, env=wide).stdout
        assert value in shell.read("view", "-o", "page.html", trace, env=wide).stderr
        assert not report_shows(shell, trace)
        assert report_shows(shell, trace, "--source-map", value)
        assert page_shows(shell, trace, "--source-map", value)

    def test_without_a_checkout_the_project_is_the_current_directory(self, shell, home, project):
        (project / ".git").rename(home / ".git")
        assert report_shows(shell, naming(shell, write(shell.dir / "src/solver.cu")))
        assert not report_shows(shell, naming(shell, write(project / "solver.cu")))

    def test_the_folders_of_the_home_directory_are_no_project(self, shell, home, project):
        shell.dir = home
        assert report_shows(shell, naming(shell, write(home / "solver.cu")))
        assert not report_shows(shell, naming(shell, write(project / "solver.cu")))

    def test_a_link_does_not_bring_in_the_reader_s_own_traces(self, shell):
        for folder in "run", "../mine":
            (shell.dir / folder).mkdir()
        altered(shell, "pair-host", "", "run/theirs.db")
        altered(shell, "pair-regions", "UPDATE process SET run = 'mine'", "../mine/mine.db")
        (shell.dir / "run/link").symlink_to("../../mine")
        query = "SELECT count(*) FROM processes WHERE run = 'mine'"
        assert shell.value(query, flags=["--run", "all"]) == "0"
        assert "run/link" in warnings_of(shell.json("report", "run"))["file-skipped"]
        assert shell.value(query, "run/link", ["--run", "all"]) == "2"

    @pytest.mark.parametrize(("name", "is_shown"), [("solver.c", True), ("credentials", False)])
    def test_the_file_of_a_directive(self, shell, name, is_shown):
        path = write(shell.dir / name)
        script = f"""INSERT INTO string SELECT id + 999999, '{path}' FROM process;
                UPDATE acc_event SET file = (id >> 32 << 32) + 999999, line = 999"""
        trace = altered(shell, "pair-regions", script)
        assert report_shows(shell, trace) == is_shown
        assert not page_shows(shell, trace)

    @pytest.mark.parametrize(("name", "is_shown"), [("solver.c", True), ("credentials", False)])
    def test_the_file_of_a_directive_in_an_export(self, shell, name, is_shown):
        script = f"""INSERT INTO StringIds VALUES (999999, '{write(shell.dir / name)}');
                CREATE TABLE CUPTI_ACTIVITY_KIND_OPENACC_OTHER AS SELECT start - 1 AS start,
                    end + 1 AS end, globalTid, 9 AS eventKind, 7 AS lineNo, 999999 AS srcFile
                FROM CUPTI_ACTIVITY_KIND_RUNTIME"""
        export = stored.unpack(shell, "pair-pageable", script)
        assert report_shows(shell, export) == is_shown
        assert not page_shows(shell, export)


PROGRAM = """#include <stdio.h>
int main(void)
{{
    int x = 0;
#line 10 "{}"
#pragma acc parallel copy(x)
    x++;
    puts("ready");
    fflush(stdout);
    return getchar() != EOF;
}}
"""


def xxh3(data):
    function = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
    function.restype = ctypes.c_uint64
    return function(data, ctypes.c_size_t(len(data))).to_bytes(8, "little")


def move_to_another_host(spool):
    """Changes the boot id in the header, whose checksum is the first word that fits."""
    data = spool.read_bytes()
    end = next(at for at in range(8, 4096, 8) if data[at : at + 8] == xxh3(data[:at]))
    with open("/proc/sys/kernel/random/boot_id", "rb") as file:
        header = data[:end].replace(file.read(36), b"f" * 36)
    with spool.open("r+b") as file:
        file.write(header + xxh3(header))


def copy_of_spool(shell, path):
    """Records a program that claims to be compiled from `path`, and leaves it running."""
    (shell.dir / "program.c").write_text(PROGRAM.format(path))
    shell.execute("gcc", "-g", "-fopenacc", "-foffload=disable", "program.c")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    command = [WARPTRACE, "record", "-o", "run", "--", "./a.out"]
    program = subprocess.Popen(command, cwd=shell.dir, env=shell.env, **pipes)
    shell.at_end(program.communicate)
    assert program.stdout.readline() == b"ready\n"
    shutil.copytree(shell.dir / "run", shell.dir / "copy")
    (spool,) = shell.files("*.spool", "copy")
    return spool


def stored_text(shell, path):
    return shell.value(f"SELECT DISTINCT source FROM frames WHERE file = '{path}'", "copy")


@needs("openacc")
class TestSpools:
    def test_only_one_s_own_spool_stores_source_text(self, shell, home):
        source = write(home / "other/solver.c")
        spool = copy_of_spool(shell, source)
        assert stored_text(shell, source) == MARK
        move_to_another_host(spool)
        assert stored_text(shell, source) == MARK, "as if written through a shared folder"
        date = spool.stat().st_mtime_ns // 10**9
        os.utime(spool, (date, date))  # as tar does
        assert stored_text(shell, source) == ""
        assert not page_shows(shell, "copy")

    def test_no_spool_stores_a_file_that_is_no_source(self, shell):
        secret = write(shell.dir / "credentials")
        copy_of_spool(shell, secret)
        assert stored_text(shell, secret) == ""
