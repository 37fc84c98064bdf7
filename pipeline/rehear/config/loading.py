"""From YAML files, `extends` and `--set` to a checked config."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from rehear.config.schema import Config
from rehear.errors import UserError, suggest
from rehear.formats.files import read_text
from rehear.sources import PACKAGE

# The folder that holds run.sh, conf/, egs/ and local/: inside the package if installed, or else the checkout.
ROOT = PACKAGE / "recipe" if (PACKAGE / "recipe").is_dir() else PACKAGE.parents[1]

_LONGEST_YAML, _MOST_VALUES = 1_000_000, 100_000

Layer = tuple[str, dict[str, Any]]  # where some settings came from, and those settings


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        # A few lines of aliases to aliases can stand for billions of values.
        pending = [node]
        for _ in range(_MOST_VALUES):
            if isinstance(each := pending.pop(), yaml.MappingNode):
                pending += chain.from_iterable(each.value)
            elif isinstance(each, yaml.SequenceNode):
                pending += each.value
            if not pending:
                return super().construct_document(node)
            if len(pending) > _MOST_VALUES:
                break
        raise yaml.YAMLError(f"it holds over {_MOST_VALUES:,} values, counting what its aliases stand for")

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        # PyYAML would let a second `am:` block silently replace the first.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"'{key.value}' appears twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def find_config(name: str, *folders: Path) -> Path:
    """A path, or the name of a config in `conf/`."""
    for folder in (*folders, ROOT, ROOT / "conf"):
        for path in (folder / name, folder / f"{name}.yaml"):
            if path.is_file():
                return path.resolve()
    known = [path.name for path in (ROOT / "conf").glob("*.yaml")]
    raise UserError(f"{name}: no such config; {suggest(Path(name).name, known)}")


def load_config(path: Path, overrides: Sequence[str] = ()) -> Config:
    return validate(Config, [*_ancestry(path, ()), *map(_parse_override, overrides)])


def load_overrides(overrides: Sequence[str]) -> Config:
    return validate(Config, list(map(_parse_override, overrides)))


def read_yaml(path: Path) -> dict[str, Any]:
    settings = _parse_yaml(read_text(path, _LONGEST_YAML), str(path))
    if not isinstance(settings, dict | None):
        raise UserError(f"{path}: expected lines of the form 'key: value'")
    return settings or {}


def validate[Model: BaseModel](schema: type[Model], layers: Sequence[Layer]) -> Model:
    """Merge the layers, later over earlier. An error names the layer that gave the bad value."""
    merged: dict[str, Any] = {}
    for _, settings in layers:
        merged = _merge(merged, settings)
    try:
        return schema.model_validate(merged)
    except ValidationError as error:
        raise UserError("\n".join(_explain(schema, layers, error))) from None


def nested_section(annotation: Any) -> type[BaseModel] | None:
    """The section that a field holds, also if optional or in a list."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(nested_section, get_args(annotation))), None)


def _parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "; indent with spaces, not tabs" if r"'\t'" in str(error.problem) else ""
        raise UserError(f"{source}:{line}: not valid YAML: {error.problem}{hint}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{source}: not valid YAML: {error}") from None


def _ancestry(path: Path, descendants: tuple[Path, ...]) -> list[Layer]:
    if path in descendants:
        raise UserError(f"{descendants[-1]}: 'extends' leads in a circle, back to {path.name}")
    settings = read_yaml(path)
    parent = settings.pop("extends", None)
    earlier = _ancestry(find_config(str(parent), path.parent), (*descendants, path)) if parent else []
    if "recipe" in settings and (beside := path.parent / str(settings["recipe"]) / "recipe.yaml").is_file():
        settings["recipe"] = str(beside.parent)
    return [*earlier, (str(path), settings)]


def _parse_override(override: str) -> Layer:
    source = f"--set {override}"
    key, equals, text = override.partition("=")
    if not equals:
        raise UserError(f"{source}: expected KEY=VALUE, such as am.epochs=10")
    value = _parse_yaml(text, source)
    for part in reversed(key.strip().split(".")):
        value = {part: value}
    return source, value


def _merge(base: Any, update: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(update, dict)):
        return update
    return base | {key: _merge(base.get(key), value) for key, value in update.items()}


def _explain(schema: type[BaseModel], layers: Sequence[Layer], error: ValidationError) -> Iterator[str]:
    for fault in error.errors():
        keys = fault["loc"]
        source = max(reversed(layers), key=lambda layer: _depth_reached(layer[1], keys))[0]
        if fault["type"] == "extra_forbidden":
            section = schema
            for key in keys[:-1]:
                if isinstance(key, str) and key in section.model_fields:
                    section = nested_section(section.model_fields[key].annotation) or section
            cause = f"unknown key; {suggest(str(keys[-1]), section.model_fields)}"
        elif fault["type"] in ("value_error", "missing"):
            cause = fault["msg"].removeprefix("Value error, ")
        else:
            cause = f"{fault['msg']}, not {fault['input']!r:.60}"
        yield ": ".join(filter(None, [source, ".".join(map(str, keys)), cause]))


def _depth_reached(settings: Any, keys: Sequence[str | int]) -> int:
    if keys and isinstance(settings, dict) and keys[0] in settings:
        return 1 + _depth_reached(settings[keys[0]], keys[1:])
    return 0
