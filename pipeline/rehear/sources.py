"""Tells when rehear's own code has changed."""

import hashlib
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_IMPORT = re.compile(r"^(?:lazy )?from (rehear[\w.]*) import", re.MULTILINE)
# Code that cannot change a result. Settings are compared by value.
_NO_EFFECT = (
    "rehear.config",
    "rehear.errors",
    "rehear.progress",
    "rehear.report.curves",
    "rehear.sources",
    "rehear.stages.experiment",
    "rehear.stages.slurm",
    "rehear.stages.store",
    "rehear.threads",
)


@cache
def code_digest(module: str) -> str:
    """Covers a module and all of rehear that it imports."""
    sources: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in sources and not name.startswith(_NO_EFFECT):
            path = PACKAGE.parent / name.replace(".", "/")
            path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
            sources[name] = path.read_text(encoding="utf-8")
            pending += _IMPORT.findall(sources[name])
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:16]
