"""Compiles parts of the recorder outside its build, with that build's flags."""

import pytest

from harness import SOURCE, configured

LIBTRACE = SOURCE / "libtrace"


def fetched(name):
    """The directory of a part that ./fetch has got. Skips the test without it."""
    folder = SOURCE / "build" / "deps" / "portability" / name
    if not folder.is_dir():
        pytest.skip(f"needs {name} from tests/portability/fetch")
    return folder.resolve()


def flags():
    """Without config.h."""
    common = ("-D_GNU_SOURCE", "-I", SOURCE, "-Werror")
    return [*common, *configured("XXHASH_CFLAGS"), *configured("SHARED_CFLAGS")]


def sources(*patterns):
    return [path for pattern in patterns for path in sorted(LIBTRACE.glob(pattern))]
