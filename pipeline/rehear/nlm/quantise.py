"""The neural LM's weights as 16-bit fixed point or int8, with a scale for each output."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rehear.formats.arrays import load_arrays, save_arrays
from rehear.nlm.traits import KIND, MODEL_FILE

PRECISIONS = ("float32", "int16", "int8")
SCALE = ".scale"  # after a matrix's name


def quantise(arrays: Mapping[str, np.ndarray], precision: str) -> dict[str, np.ndarray]:
    result = dict(arrays)
    result["log_unigram"] = np.log(np.maximum(result.pop("noise"), 1e-12)).astype(np.float16)
    for name, matrix in arrays.items():
        if matrix.ndim == 2 and name != "bias":
            scale = np.ones(len(matrix), np.float32)
            if precision != "float32":
                scale = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / np.float32(np.iinfo(precision).max)
                result[name] = np.rint(matrix / scale[:, None]).astype(precision)
            result[name + SCALE] = scale
    return result


def save_quantised(folder: Path) -> None:
    """Leave int16.safetensors and int8.safetensors beside the model."""
    arrays, settings = load_arrays(folder / MODEL_FILE, KIND)
    for precision in PRECISIONS[1:]:
        save_arrays(folder / f"{precision}.safetensors", KIND, quantise(arrays, precision), settings)


def load_quantised(path: Path, precision: str) -> tuple[dict[str, np.ndarray], Any]:
    """From a model's folder. One of its files, named directly, is taken in the precision that it has."""
    if path.is_dir():
        stored = path / f"{precision}.safetensors"
        path = stored if stored.exists() else path / MODEL_FILE
    else:
        precision = "float32"
    arrays, settings = load_arrays(path, KIND)
    return quantise(arrays, precision) if "noise" in arrays else arrays, settings
