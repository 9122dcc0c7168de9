"""Reading a whole file, so that whatever goes wrong names it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foundation.errors import InputError
from foundation.texts import decoded


@contextmanager
def parsing(path: Path, what: str, limit_bytes: int) -> Iterator[bytes]:
    """Give the file's bytes. An InputError from the block gains the file's name and what to try."""
    try:
        size = path.stat().st_size
        if size > limit_bytes:
            raise InputError(f"It has {size:,} bytes, and the limit is {limit_bytes:,}.")
        yield path.read_bytes()
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Check that it is there and that you may read it."
        ) from None
    except MemoryError:
        raise InputError(
            f"{path} needs more memory to read than there is. Check that it is {what}."
        ) from None
    except InputError as error:
        raise InputError(
            f"{path} cannot be read as {what}. {error} Copy or save it again, or take it out."
        ) from None


@contextmanager
def parsing_text(path: Path, what: str, limit_bytes: int = 2**26) -> Iterator[str]:
    """The same for text. Bytes that are no text are left for the parser to refuse."""
    with parsing(path, what, limit_bytes) as content:
        yield decoded(content)
