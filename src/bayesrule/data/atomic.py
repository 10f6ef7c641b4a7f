"""Writing a file whole or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from bayesrule.data.errors import InputError


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, with its permissions, only if the block succeeds."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe stays one
            with open(path, "wb") as file:
                yield file
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{secrets.token_hex(6)}.part")
        try:
            with draft.open("x+b") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
