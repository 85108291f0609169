"""A trace chooses the paths of its sources. That must not let it show any file of the reader's."""

import ctypes
import ctypes.util
import os
import shutil
import subprocess

import harness
from altered import altered
from foreign import stored
from harness import WARPTRACE, needs
from view import pages

MARK = "LOCAL_TEXT"


def write(file):
    """The file is older than any trace, so its time does not protect it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"{MARK}\n" * 1000)
    os.utime(file, (10**9, 10**9))
    return file


class Case(stored.Case):
    """The commands run in home/project/build, and home/project is a checkout."""

    def setUp(self):
        super().setUp()
        self.home = self.dir / "home"
        self.project = self.home / "project"
        self.dir = self.project / "build"
        self.dir.mkdir(parents=True)
        (self.project / ".git").mkdir()
        self.env["HOME"] = str(self.home)

    def report_shows(self, trace, *flags):
        return MARK in self.read("report", "--format", "json", *flags, trace).stdout

    def page_shows(self, trace, *flags):
        self.read("view", "-o", "page.html", *flags, trace)
        page = pages.Page(self.dir / "page.html")
        return MARK in page.html + str(page.labels())


class Databases(Case):
    def naming(self, path):
        script = f"""UPDATE frame SET source = NULL;
            UPDATE string SET text = '{path}' WHERE id IN (SELECT file FROM frame)"""
        return altered(self, "fdtd-cuda-naive", script)

    def test_a_source_of_the_project_is_in_the_report_but_not_in_the_page(self):
        write(self.project / "src/solver.cu")
        for path in self.project / "src/solver.cu", "../src/solver.cu":
            self.assertTrue(self.report_shows(self.naming(path)))
            self.assertFalse(self.page_shows(self.naming(path)))

    def test_no_other_file_is_shown(self):
        outside = write(self.home / "other/solver.cu")
        write(self.home / "project-two/solver.cu")
        for name in "credentials", ".env", "key.pem", ".private/solver.cu":
            write(self.dir / name)
        (self.dir / "secret.cu").symlink_to("credentials")
        (self.dir / "outside.cu").symlink_to(outside)
        (self.dir / "folder").symlink_to(outside.parent)
        (self.dir / "zero.cu").symlink_to("/dev/zero")
        os.mkfifo(self.dir / "pipe.cu")
        names = "credentials .env key.pem .private/solver.cu secret.cu outside.cu folder/solver.cu "
        names += "zero.cu pipe.cu ../../other/solver.cu ../../project-two/solver.cu"
        for name in names.split():
            with self.subTest(name):
                self.assertFalse(self.report_shows(self.naming(name)))
                self.assertFalse(self.page_shows(self.naming(self.dir / name)))
                mapped = self.naming(f"/built/{name}")
                self.assertFalse(self.report_shows(mapped, "--source-map", "/built=."))

    def test_the_report_says_how_to_see_a_source_elsewhere(self):
        outside = write(self.home / "other/solver.cu")
        trace = self.naming(outside)
        value = f"{outside.parent}={outside.parent}"
        wide = {"COLUMNS": "1000"}
        self.assertIn(value, self.read("report", trace, env=wide).stdout)
        self.assertIn(value, self.read("view", "-o", "page.html", trace, env=wide).stderr)
        self.assertFalse(self.report_shows(trace))
        self.assertTrue(self.report_shows(trace, "--source-map", value))
        self.assertTrue(self.page_shows(trace, "--source-map", value))

    def test_without_a_checkout_the_project_is_the_current_directory(self):
        (self.project / ".git").rename(self.home / ".git")
        self.assertTrue(self.report_shows(self.naming(write(self.dir / "src/solver.cu"))))
        self.assertFalse(self.report_shows(self.naming(write(self.project / "solver.cu"))))

    def test_the_folders_of_the_home_directory_are_no_project(self):
        self.dir = self.home
        self.assertTrue(self.report_shows(self.naming(write(self.home / "solver.cu"))))
        self.assertFalse(self.report_shows(self.naming(write(self.project / "solver.cu"))))

    def test_a_link_does_not_bring_in_the_reader_s_own_traces(self):
        for folder in "run", "../mine":
            (self.dir / folder).mkdir()
        altered(self, "pair-host", "", "run/theirs.db")
        altered(self, "pair-regions", "UPDATE process SET run = 'mine'", "../mine/mine.db")
        (self.dir / "run/link").symlink_to("../../mine")
        query = "SELECT count(*) FROM processes WHERE run = 'mine'"
        self.assertEqual(self.value(query, flags=["--run", "all"]), "0")
        self.assertIn("run/link is a link", self.json("report", "run")["warnings"][0])
        self.assertEqual(self.value(query, "run/link", ["--run", "all"]), "2")

    def test_the_file_of_a_directive(self):
        for name, is_shown in ("solver.c", True), ("credentials", False):
            path = write(self.dir / name)
            script = f"""INSERT INTO string SELECT id + 999999, '{path}' FROM process;
                UPDATE acc_event SET file = (id >> 32 << 32) + 999999, line = 999"""
            trace = altered(self, "pair-regions", script)
            self.assertEqual(self.report_shows(trace), is_shown)
            self.assertFalse(self.page_shows(trace))

    def test_the_file_of_a_directive_in_an_export(self):
        for name, is_shown in ("solver.c", True), ("credentials", False):
            script = f"""INSERT INTO StringIds VALUES (999999, '{write(self.dir / name)}');
                CREATE TABLE CUPTI_ACTIVITY_KIND_OPENACC_OTHER AS SELECT start - 1 AS start,
                    end + 1 AS end, globalTid, 9 AS eventKind, 7 AS lineNo, 999999 AS srcFile
                FROM CUPTI_ACTIVITY_KIND_RUNTIME"""
            export = self.unpack("pair-pageable", script)
            self.assertEqual(self.report_shows(export), is_shown)
            self.assertFalse(self.page_shows(export))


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


@needs("openacc")
class Spools(Case):
    def copy_of_spool(self, path):
        """Records a program that claims to be compiled from `path`, and leaves it running."""
        (self.dir / "program.c").write_text(PROGRAM.format(path))
        self.execute("gcc", "-g", "-fopenacc", "-foffload=disable", "program.c")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        command = [WARPTRACE, "record", "-o", "run", "--", "./a.out"]
        program = subprocess.Popen(command, cwd=self.dir, env=self.env, **pipes)
        self.addCleanup(program.communicate)
        self.assertEqual(program.stdout.readline(), b"ready\n")
        shutil.copytree(self.dir / "run", self.dir / "copy")
        (spool,) = self.files("*.spool", "copy")
        return spool

    def stored_text(self, path):
        return self.value(f"SELECT DISTINCT source FROM frames WHERE file = '{path}'", "copy")

    def test_only_one_s_own_spool_stores_source_text(self):
        source = write(self.home / "other/solver.c")
        spool = self.copy_of_spool(source)
        self.assertEqual(self.stored_text(source), MARK)
        move_to_another_host(spool)
        self.assertEqual(self.stored_text(source), MARK, "as if written through a shared folder")
        date = spool.stat().st_mtime_ns // 10**9
        os.utime(spool, (date, date))  # as tar does
        self.assertEqual(self.stored_text(source), "")
        self.assertFalse(self.page_shows("copy"))

    def test_no_spool_stores_a_file_that_is_no_source(self):
        secret = write(self.dir / "credentials")
        self.copy_of_spool(secret)
        self.assertEqual(self.stored_text(secret), "")


harness.main()
