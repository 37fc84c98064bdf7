"""What a user may name as a model: an experiment, an export of one, or a Hugging Face model."""

from pathlib import Path

from rehear.errors import UserError


def is_experiment(folder: Path) -> bool:
    return (folder / "am").is_dir()


def is_pretrained(folder: Path) -> bool:
    return (folder / "config.json").is_file()


def check_experiment(folder: Path) -> None:
    if not is_experiment(folder):
        raise UserError(f"{folder}: not an experiment folder with a trained model; run stage 4 first")


def check_model(name: Path) -> None:
    """A name that is not on disk is one on the hub, unless it looks like a mistyped experiment."""
    if not is_pretrained(name) and (name.exists() or name.parent.name == "exp"):
        check_experiment(name)
