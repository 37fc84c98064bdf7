"""The acoustic model: normalisation, the Conformer, and a CTC head for each kind of unit."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from rehear.acoustic.conformer import SUBSAMPLING, Conformer
from rehear.acoustic.levels import centred, may_be_speech
from rehear.config.schema import ConformerShape
from rehear.errors import UserError
from rehear.fbank import FRAMES_PER_SECOND, fbank
from rehear.formats.arrays import load_arrays, save_arrays
from rehear.text.emissions import all_blank
from rehear.text.units import Units
from rehear.training.checkpoint import to_arrays, to_tensors

FRAME_RATE = FRAMES_PER_SECOND / SUBSAMPLING
MODEL_FILE = "model.safetensors"
_PADDING_STEP = 64  # few distinct batch shapes mean few kernels to build


class AcousticModel(nn.Module):
    mean: Tensor
    deviation: Tensor
    frame_rate = FRAME_RATE

    def __init__(self, bins: int, shape: ConformerShape, units: Mapping[str, Units]) -> None:
        super().__init__()
        self.bins, self.shape, self.units = bins, shape, dict(units)
        self.register_buffer("mean", torch.zeros(bins))
        self.register_buffer("deviation", torch.ones(bins))
        self.encoder = Conformer(bins, shape)
        self.heads = nn.ModuleDict({head: nn.Linear(shape.width, len(units[head].names)) for head in units})

    def centre(self, features: np.ndarray) -> np.ndarray:
        """If the shape asks for it, take out an utterance's own level and channel."""
        return centred(features, self.mean.cpu().numpy()) if self.shape.centre else features

    def forward(self, utterances: Sequence[np.ndarray]) -> Tensor:
        """From centred features, each [frames, bins], to the encoder's output [B, T, D]."""
        lengths = [len(features) for features in utterances]
        batch = np.zeros((len(lengths), max(lengths) + -max(lengths) % _PADDING_STEP, self.bins), np.float32)
        for row, features in zip(batch, utterances, strict=True):
            row[: len(features)] = features
        normalised = (torch.from_numpy(batch).to(self.mean.device) - self.mean) / self.deviation
        return self.encoder(normalised, torch.tensor(lengths, device=self.mean.device))[0]

    def log_probs(self, encoded: Tensor, head: str) -> Tensor:
        return self.heads[head](encoded).float().log_softmax(-1)

    @torch.no_grad()
    def emit(self, utterances: Sequence[np.ndarray]) -> list[dict[str, np.ndarray]]:
        """Each utterance's log probabilities, by head."""
        is_speech = list(map(may_be_speech, utterances))
        spoken = list(map(self.centre, compress(utterances, is_speech)))
        encoded = self(spoken) if spoken else self.mean.new_empty(0, 0, self.shape.width)
        rows = {head: iter(self.log_probs(encoded, head).cpu().numpy()) for head in self.units}
        return [
            {head: next(rows[head])[: output_frames(len(features))] for head in rows}
            if spoke
            else {head: all_blank(output_frames(len(features)), self.units[head]) for head in rows}
            for features, spoke in zip(utterances, is_speech, strict=True)
        ]

    def listen(self, samples: np.ndarray) -> dict[str, np.ndarray]:
        return self.emit([fbank(samples, self.bins)])[0]


def output_frames(input_frames: int) -> int:
    return -(-input_frames // SUBSAMPLING)


def save_acoustic_model(folder: Path, model: AcousticModel) -> None:
    settings = {
        "bins": model.bins,
        "shape": model.shape.model_dump(include=set(ConformerShape.model_fields)),
        "units": {head: asdict(units) for head, units in model.units.items()},
    }
    save_arrays(folder / MODEL_FILE, "acoustic model", to_arrays(model.state_dict()), settings)


def load_acoustic_model(folder: Path) -> AcousticModel:
    arrays, settings = load_arrays(folder / MODEL_FILE, "acoustic model")
    units = {head: Units(tuple(each["names"]), each["delimiter"]) for head, each in settings["units"].items()}
    model = AcousticModel(settings["bins"], ConformerShape(**settings["shape"]), units)
    try:
        model.load_state_dict(to_tensors(arrays))
    except RuntimeError:
        raise UserError(f"{folder}: the model does not fit the Conformer's code; run stage 4 again") from None
    return model.eval()
