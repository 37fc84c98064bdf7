"""Experiments side by side."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rehear.config.schema import Normalisation
from rehear.errors import UserError
from rehear.formats.files import read_json
from rehear.formats.tables import read_table
from rehear.metrics.error_rates import compare_systems, pair_up
from rehear.report.passes import LABELS, PASSES
from rehear.report.summary import markdown_table
from rehear.text.transcripts import read_transcripts

_CHANCE = 0.05
_CONFIG = "score/config.json"  # folders from 0.1.0 lack it, and the intervals


def comparison_lines(folders: Sequence[Path]) -> Iterator[str]:
    """Each experiment's last pass is tested against the first experiment's."""
    for folder in folders:
        if not (folder / "results.json").exists():
            raise UserError(f"{folder}: it has no results.json; run the experiment to stage 10")
    names = [folder.resolve().name for folder in folders]
    names = names if len(set(names)) == len(names) else list(map(str, folders))
    results = [read_json(folder / "results.json")["sets"] for folder in folders]
    for name in dict.fromkeys(*sets for sets in results):
        scores = [sets.get(name, {}) for sets in results]
        rows = [[label, *(_rate(each.get(key)) for each in scores)] for key, label in LABELS.items()]
        rows = [row for row in rows if any(row[1:])]
        rows.append([f"against {names[0]}", "", *(_test(folder, folders[0], name) for folder in folders[1:])])
        yield from [*markdown_table([[f"{name} WER (95% interval)", *names], *rows]), ""]
    yield from _config_differences(folders, names)


def _rate(score: Mapping[str, Any] | None) -> str:
    if not score:
        return ""
    return f"{score['wer']:.2f}" + (
        " ({:.1f} to {:.1f})".format(*score["interval"]) if "interval" in score else ""
    )


def _test(folder: Path, baseline: Path, name: str) -> str:
    if not all((each / "data" / name).exists() for each in (folder, baseline)):
        return ""
    references, other = (_as_scored(each, each / "data" / name) for each in (folder, baseline))
    if references != other:
        return "not the same set"
    ours, theirs = (pair_up(references, _final_text(each, name)) for each in (folder, baseline))
    test = compare_systems(*ours, theirs[1])
    verdict = "may be chance" if test.p_value >= _CHANCE else "better" if test.difference < 0 else "worse"
    return f"{test.difference:+.2f}, {verdict} (p = {test.p_value:.4f})"


def _final_text(folder: Path, name: str) -> dict[str, str]:
    passes = (folder / each.folder / name for each in reversed(PASSES))
    return read_table(next(filter(Path.exists, passes)) / "text")


def _as_scored(folder: Path, data_dir: Path) -> dict[str, str]:
    text = read_json(folder / _CONFIG)["text"] if (folder / _CONFIG).exists() else {}
    settings = Normalisation(**{key: text[key] for key in Normalisation.model_fields if key in text})
    return read_transcripts(data_dir / "text", settings)


def _config_differences(folders: Sequence[Path], names: Sequence[str]) -> Iterator[str]:
    paths = [folder / _CONFIG for folder in folders]
    if not all(map(Path.exists, paths)):
        yield "To compare the settings too, run stage 10 of each experiment again."
        return
    configs = [dict(_flatten(read_json(path))) for path in paths]
    # Of a section that one experiment leaves out, it is enough to say so.
    absent = tuple(f"{key}." for config in configs for key, value in config.items() if value == "null")
    keys = [key for key in dict.fromkeys(*config for config in configs) if not key.startswith(absent)]
    rows = [[key, *(config.get(key, "on") for config in configs)] for key in keys]
    rows = [row for row in rows if len(set(row[1:])) > 1]
    yield from markdown_table([["setting", *names], *rows]) if rows else ["The settings are the same."]


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, dict) and not key.endswith("weights"):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(value, ensure_ascii=False).strip('"')
