"""Builds the programs of this folder, each in the way that a test needs."""

from pathlib import Path

import harness
from portability.building import configured

PROGRAMS = Path(__file__).resolve().with_name("programs")


class Case(harness.Case):
    def build(self, source, *flags, target=None, compiler="cc"):
        target = self.dir / (target or Path(source).stem)
        common = ("-g", "-D_GNU_SOURCE", "-I", harness.SOURCE, *configured("NVTX_CPPFLAGS"))
        self.execute(compiler, *common, "-o", target, PROGRAMS / source, *flags, "-pthread", "-ldl")
        return target

    def library(self, source, *flags, target=None):
        target = target or f"lib{Path(source).stem}.so"
        return self.build(source, "-shared", "-fPIC", *flags, target=target)

    def same_as_untraced(self, *command, trace="run", env=None, **more):
        """Runs a command without and with the preload. Returns the second run."""
        plain, traced = (
            self.execute(*command, env={**(env or {}), **own}, status=None, **more)
            for own in ({}, self.preloaded(trace))
        )
        seen = [(done.returncode, done.stdout, done.stderr) for done in (plain, traced)]
        self.assertEqual(seen[1], seen[0])
        return traced
