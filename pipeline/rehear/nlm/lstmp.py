"""A word-level LM: LSTM layers with a recurrent projection (Sak et al. 2014) and residual connections."""

from dataclasses import asdict
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rehear.config.schema import LstmpShape
from rehear.errors import UserError
from rehear.formats.arrays import load_arrays, save_arrays
from rehear.nlm.traits import KIND, MODEL_FILE, Traits
from rehear.text.vocabulary import Vocabulary
from rehear.training.checkpoint import to_arrays, to_tensors
from rehear.training.dropout import Dropout

_EMBEDDING_DEVIATION = 0.05


class LstmpLayer(nn.Module):
    def __init__(self, shape: LstmpShape) -> None:
        super().__init__()
        self.from_input = nn.Linear(shape.width, 4 * shape.cells)
        self.from_output = nn.Linear(shape.width, 4 * shape.cells, bias=False)
        self.project = nn.Linear(shape.cells, shape.width, bias=False)
        self.from_input.bias.data[shape.cells : 2 * shape.cells] = 1  # forget gates start mostly open

    def forward(self, x: Tensor) -> Tensor:  # [T, B, width]
        # torch has no fused CPU kernel for a projected LSTM. But it equals a plain LSTM whose recurrent
        # matrix is this product, and for that there is one.
        recurrent = self.from_output.weight @ self.project.weight
        bias = self.from_input.bias
        weights = [
            each.to(recurrent) for each in (self.from_input.weight, recurrent, bias, torch.zeros_like(bias))
        ]
        rest = recurrent.new_zeros(1, x.shape[1], recurrent.shape[1])
        cells, _, _ = torch.lstm(
            x.to(recurrent), (rest, rest), weights, True, 1, 0.0, self.training, False, False
        )
        return self.project(cells)


class NeuralLm(nn.Module):
    """One table embeds the words going in and scores the words coming out."""

    noise: Tensor  # [words]: NCE's noise distribution

    def __init__(self, vocabulary: Vocabulary, shape: LstmpShape, traits: Traits) -> None:
        super().__init__()
        self.vocabulary, self.shape, self.traits = vocabulary, shape, traits
        self.embedding = nn.Parameter(torch.randn(len(vocabulary), shape.width) * _EMBEDDING_DEVIATION)
        self.bias = nn.Parameter(torch.zeros(len(vocabulary), 1))
        self.register_buffer("noise", torch.zeros(len(vocabulary)))
        self.norm = nn.LayerNorm(shape.width)
        self.layers = nn.ModuleList(LstmpLayer(shape) for _ in range(shape.layers))
        self.dropout = Dropout(shape.dropout)
        self.out = nn.Linear(shape.width, shape.width)

    def look_up(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """Embeddings and biases. Their gradients are sparse, so a step touches only these rows."""
        embedded, bias = (F.embedding(words, table, sparse=True) for table in (self.embedding, self.bias))
        return embedded, bias[..., 0]

    def forward(self, embedded: Tensor) -> Tensor:
        """From [T, B, width] to the vector that predicts each next word."""
        x = self._drop(self.norm(embedded))
        for layer in self.layers:
            x = x + self._drop(layer(x))
        return self.out(x)

    def _drop(self, x: Tensor) -> Tensor:
        return self.dropout(x[None])[0]  # time comes first here, and each step gets a mask of its own


def save_neural_lm(folder: Path, model: NeuralLm) -> None:
    arrays = to_arrays(model.state_dict()) | {"vocabulary": model.vocabulary.to_array()}
    shape = model.shape.model_dump(include=set(LstmpShape.model_fields))
    save_arrays(folder / MODEL_FILE, KIND, arrays, {"shape": shape} | asdict(model.traits))


def load_neural_lm(folder: Path) -> NeuralLm:
    arrays, settings = load_arrays(folder / MODEL_FILE, KIND)
    vocabulary = Vocabulary.from_array(arrays.pop("vocabulary"))
    model = NeuralLm(vocabulary, LstmpShape(**settings["shape"]), Traits.from_settings(settings))
    try:
        model.load_state_dict(to_tensors(arrays))
    except RuntimeError:
        raise UserError(f"{folder}: the model does not fit the LSTMP's code; run stage 6 again") from None
    return model.eval()
