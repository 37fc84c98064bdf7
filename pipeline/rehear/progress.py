"""Messages and progress bars, all on stderr."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

log = logging.getLogger("rehear")


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno == logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


def log_to_stderr() -> None:
    log.setLevel(logging.DEBUG)
    log.propagate = False
    logging.raiseExceptions = False  # on a full disk, one message is enough
    log.addHandler(_AboveBars(logging.INFO))


@contextmanager
def log_to_file(path: Path) -> Iterator[None]:
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        handler.close()


def progress[Item](
    items: Iterable[Item], label: str, total: int | None = None, done: int = 0
) -> Iterable[Item]:
    """Show a bar with the time remaining, if stderr is a terminal."""
    quiet = None if log.isEnabledFor(logging.INFO) else True
    return tqdm(items, desc=label, total=total, initial=done, leave=False, disable=quiet, dynamic_ncols=True)
