"""The list of commands, and the one place where a user's mistake becomes a message."""

import atexit
import gc
import os
import sys

import typer

from rehear.cli import (
    align,
    data_dirs,
    language_models,
    neural_lm,
    recipe,
    rescoring,
    scoring,
    tools,
    transcribing,
)
from rehear.errors import UserError, describe_fault
from rehear.progress import log_to_stderr

app = typer.Typer(
    help="A staged speech recognition recipe, and its parts as commands.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_PASS_FLAGS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}

app.command(context_settings=_PASS_FLAGS_ON, add_help_option=False)(recipe.run)
for command in (
    recipe.stage,
    recipe.clean,
    transcribing.transcribe,
    transcribing.export,
    align.align,
    tools.features,
    language_models.ngram,
    neural_lm.nlm,
    language_models.perplexity,
    rescoring.rescore,
    scoring.score,
    scoring.compare,
):
    app.command()(command)
app.add_typer(data_dirs.app, name="data")


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # torch's optimisers import it, and it would print its objects as leaks
        gc.freeze()


def main() -> None:
    # Imports and n-best lists make millions of objects that live on. Going over them again and again, and
    # once more at exit, would take a fifth of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    log_to_stderr()
    try:
        app(prog_name="rehear")
    except BrokenPipeError:  # as after `| head`
        os._exit(1)
    except (UserError, OSError) as error:
        sys.exit(describe_fault(error))
