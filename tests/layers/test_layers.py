"""The rules of the architecture, checked on the source text."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
LAYERS = re.findall(
    r"^include %D%/(\w+)/Makefile\.inc", (SOURCE / "tools/Makefile.inc").read_text(), re.M
)
STRING = r'"(?:[^"\\\n]|\\.)*"'
COMMENT_OR_LITERAL = re.compile(rf"/\*.*?\*/|//[^\n]*|({STRING}|'(?:[^'\\\n]|\\.)*')", re.S)
TEXT_MATCH = (
    r"\b(?:strn?(?:case)?cmp|str(?:case)?str|g_strcmp0|g_str_equal|g_strr?str\w*|g_str_has_\w+"
    r"|g_ascii_strn?casecmp|g_pattern_match\w*|g_regex_match\w*|fnmatch)\("
)
# The arguments of a call, which may hold strings and one further level of calls.
ARGUMENTS = rf'(?:{STRING}|[^()";]|\((?:{STRING}|[^()";])*\))*'


def sources(folder, without=()):
    """Yields each source file's path and its code, with the comments taken out."""
    paths = [
        path
        for path in sorted((SOURCE / folder).rglob("*"))
        if path.suffix in {".c", ".h", ".def", ".cu", ".cuh", ".cpp"}
    ]
    assert paths, folder
    for path in paths:
        name = str(path.relative_to(SOURCE))
        if not name.startswith(without):
            text = path.read_text()
            yield name, COMMENT_OR_LITERAL.sub(lambda m: m[1] or "\n" * m[0].count("\n"), text)


def includes(folder):
    """Yields each file's path with the path of each header of the project that it includes."""
    for name, code in sources(folder):
        for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', code, re.M):
            for base in (SOURCE / name).parent, SOURCE:
                if (base / header).is_file():
                    yield name, str((base / header).resolve().relative_to(SOURCE))
                    break


def matches(pattern, without=()):
    """Yields the place and the text of each match in tools/."""
    for name, code in sources("tools", without):
        for match in re.finditer(pattern, code):
            line = code.count("\n", 0, match.start()) + 1
            yield f"{name}:{line}", " ".join(match[0].split())


def assert_none(offenders):
    lines = [f"{place}: {what}" for place, what in offenders]
    assert not lines, "\n" + "\n".join(lines)


def test_every_file_of_the_tools_is_in_a_layer():
    entries = {path.name for path in (SOURCE / "tools").iterdir() if not path.name.startswith(".")}
    assert entries == {*LAYERS, "Makefile.inc"}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_includes_no_later_layer(layer):
    later = tuple(f"tools/{name}/" for name in LAYERS[LAYERS.index(layer) + 1 :])
    assert_none(pair for pair in includes(f"tools/{layer}") if pair[1].startswith(later))


@pytest.mark.parametrize(
    ("part", "allowed"),
    [("libtrace", "libtrace/"), ("tools", "libtrace/format/"), ("fdtd-app", "fdtd-app/")],
)
def test_the_parts_share_only_the_format(part, allowed):
    assert_none(
        (name, header)
        for name, header in includes(part)
        if not header.startswith((f"{part}/", allowed)) and header != "config.h"
    )


def test_sql_stays_with_the_database():
    sql = (
        r"\b(?:sqlite3(?! shell)\w*|SQLITE_\w+|SELECT|INSERT INTO|UPDATE \S+ SET|DELETE FROM|PRAGMA"
        r"|CREATE (?:TEMP\w* )?(?:TABLE|VIEW|INDEX))\b"
    )
    found = matches(sql, ("tools/db/", "tools/import/", "tools/cmd/sql.c"))
    assert_none({place.split(":")[0]: what for place, what in found}.items())


def api_names():
    """The names of the CUDA and MPI functions that the project's tables mention."""
    tables = [*SOURCE.glob("tools/base/*.def"), *SOURCE.glob("libtrace/**/*.def")]
    text = "".join(path.read_text() for path in tables)
    names = set(re.findall(r"\b(?:MPI_[A-Z][a-z]|cu(?:da)?[A-Z]|[A-Z][a-z])\w+", text))
    assert names
    return names


def test_only_the_function_tables_match_on_function_names():
    """Finds a match against an API's prefix, or of a name against a part of a function's name."""
    names = "\n".join(api_names())
    prefix = r"""["'*](?:P?MPI_|cu(?:da)?[A-Z*]|nccl|acc_)"""

    def is_offence(text):
        parts = [part.strip("*") for part in re.findall(r"""["']([\w*]{3,})["']""", text)]
        is_of_name = re.search(r"\b(?:name|call|function|GLOB|LIKE)\b", text)
        return re.search(prefix, text) or (is_of_name and any(part in names for part in parts))

    pattern = rf"{TEXT_MATCH}{ARGUMENTS}\)|\b(?:GLOB|LIKE) '[^']*'"
    found = matches(pattern, ("tools/base/functions",))
    assert_none(pair for pair in found if is_offence(pair[1]))


def test_no_code_matches_on_wording():
    """Finds a search in a note, warning or message, and a match against several words."""
    subject = r"\b(?:note|warning|warnings|message|remark)\b(?![-.\[]>?(?!pdata|text))"
    phrase = r"""["'][^"']*[a-z]{2}:? [a-z]{2}[^"']*["']"""
    source_code = r"\bsource\b"  # a line of the traced program is data

    def is_offence(text):
        has_literal = re.search("""["']""", text)
        is_search = re.match(r"strstr|g_str_has|g_regex|g_pattern", text)
        is_in_message = re.search(subject, re.sub(STRING, "", text)) and (has_literal or is_search)
        return (is_in_message or re.search(phrase, text)) and not re.search(source_code, text)

    pattern = rf"{TEXT_MATCH}{ARGUMENTS}\)|\b(?:GLOB|LIKE) '[^']*'"
    # Format 1 stored its notes without codes, so only their wording can give them one.
    found = matches(pattern, ("tools/import/format1/",))
    foreign = "SQLite format 3", "Not all *"  # a file's magic, and a message of Nsight Systems
    assert_none(
        (place, text)
        for place, text in found
        if is_offence(text) and not any(words in text for words in foreign)
    )
