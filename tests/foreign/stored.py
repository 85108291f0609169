"""The stored exports of Nsight Systems, and what is compared between both recorders."""

import lzma
from pathlib import Path

from altered import change

STORED = Path(__file__).parent / "exports"
SUBJECTS = ("idle-", "transfer-", "managed-")


def top(report):
    """The id of the first gap or transfer finding, or None."""
    return next((f["id"] for f in report["findings"] if f["id"].startswith(SUBJECTS)), None)


def unpack(shell, name, script=None):
    """One export as a file, or those of several ranks as a directory."""
    single = STORED / f"{name}.sqlite.xz"
    path = shell.dir / (single.stem if single.exists() else name)
    for stored in [single] if single.exists() else STORED.glob(f"{name}-[0-9].sqlite.xz"):
        file = path if single.exists() else path / stored.stem
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(lzma.decompress(stored.read_bytes()))
        if script:
            change(file, script)
    assert path.exists(), name
    return path
