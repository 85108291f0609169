"""Builds the programs of this folder, each in the way that a test needs."""

from pathlib import Path

import harness
from harness import configured

PROGRAMS = Path(__file__).resolve().with_name("programs")


def build(shell, source, *flags, target=None, compiler="cc"):
    target = shell.dir / (target or Path(source).stem)
    common = ("-g", "-D_GNU_SOURCE", "-I", harness.SOURCE, *configured("NVTX_CPPFLAGS"))
    shell.execute(compiler, *common, "-o", target, PROGRAMS / source, *flags, "-pthread", "-ldl")
    return target


def library(shell, source, *flags, target=None):
    target = target or f"lib{Path(source).stem}.so"
    return build(shell, source, "-shared", "-fPIC", *flags, target=target)


def same_as_untraced(shell, *command, trace="run", env=None, **more):
    """Runs a command without and with the preload. Returns the second run."""
    plain, traced = (
        shell.execute(*command, env={**(env or {}), **own}, status=None, **more)
        for own in ({}, shell.preloaded(trace))
    )
    seen = [(done.returncode, done.stdout, done.stderr) for done in (plain, traced)]
    assert seen[1] == seen[0]
    return traced
