"""What the torch model and the scoring engine must agree on, beside the weights."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

MODEL_FILE, KIND = "model.safetensors", "neural LM"


@dataclass(frozen=True)
class Traits:
    backward: bool = False  # whether it reads right to left
    loss: str = "nce"

    @classmethod
    def from_settings(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{field.name: stored[field.name] for field in fields(cls) if field.name in stored})
