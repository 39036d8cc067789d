"""Work that is kept on disk so as not to be done twice: finished models and studies, and compiled programs."""

import hashlib
import json
import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_DIGEST_BYTES = 32


class Checkpoints(NamedTuple):
    """Bytes, filed under all that decides them. One that is damaged counts as absent, and saving repairs it.

    Any number of threads and processes may share the folder.
    """

    folder: Path

    def _path(self, key: Any) -> Path:
        return self.folder / f"{hashlib.sha256(json.dumps(key, default=str).encode()).hexdigest()[:32]}.checkpoint"

    def load(self, key: Any) -> bytes | None:
        path = self._path(key)
        try:
            with path.open("rb") as file:
                digest, content = file.read(_DIGEST_BYTES), file.read()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)
        return content if hashlib.sha256(content).digest() == digest else None

    def save(self, key: Any, content: bytes) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        part = self.folder / f"part-{secrets.token_hex(8)}.checkpoint"
        try:
            with part.open("wb") as file:
                file.writelines([hashlib.sha256(content).digest(), content])
            os.replace(part, self._path(key))
        finally:
            part.unlink(missing_ok=True)

    def trim(self, most_bytes: int = 0) -> None:
        """Keep only those that were used last and fit into so many bytes."""
        entries = []
        # Version 0.1 left compiled programs here under JAX's names.
        for path in (*self.folder.glob("*.checkpoint"), *self.folder.glob("jit_*-cache")):
            with suppress(OSError):
                entries.append((path.stat(), path))
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            if (most_bytes := most_bytes - status.st_size) < 0:
                with suppress(OSError):
                    path.unlink()

    def remove(self) -> None:
        self.trim(-1)
        with suppress(OSError):
            self.folder.rmdir()
