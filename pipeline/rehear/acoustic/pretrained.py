"""A CTC model from Hugging Face, in the place of one that stage 4 trains."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from rehear.errors import UserError
from rehear.formats.audio import SAMPLE_RATE
from rehear.text.emissions import SPELLING, all_blank
from rehear.text.units import BLANK_NAME, WORD_START, Units
from rehear.training.devices import mixed_precision

_SHORTEST_SPEECH = 2000  # samples


class PretrainedCtc:
    def __init__(self, name: str, device: torch.device) -> None:
        """`name` is a model's name on the hub, or a local folder."""
        try:
            import transformers
        except ImportError:
            raise UserError("a Hugging Face model needs transformers: pip install 'transformers<6'") from None
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        options: dict[str, Any] = {"trust_remote_code": False}
        try:
            model = transformers.AutoModelForCTC.from_pretrained(name, use_safetensors=True, **options)
            self._features = transformers.AutoFeatureExtractor.from_pretrained(name, **options)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
        except (OSError, ValueError) as error:
            raise UserError(
                f"{name}: neither an experiment with a trained model nor a Hugging Face CTC model with "
                f"safetensors weights ({str(error).splitlines()[0]})"
            ) from None
        self._model, config, tokenizer = model.to(device).eval(), model.config, self._tokenizer
        delimiter = getattr(tokenizer, "word_delimiter_token", None)
        if not (
            delimiter
            and hasattr(config, "inputs_to_logits_ratio")
            and self._features.sampling_rate == SAMPLE_RATE
        ):
            raise UserError(
                f"{name}: only models of wav2vec2's family, which spell from 16 kHz audio, are supported"
            )
        letters = {
            column: WORD_START if token == delimiter else token
            for column, token in enumerate(tokenizer.convert_ids_to_tokens(list(range(config.vocab_size))))
            if token == delimiter or (token and token not in tokenizer.all_special_tokens)
        }
        if len({letter.upper() for letter in letters.values()}) == len(letters):
            letters = {column: letter.upper() for column, letter in letters.items()}  # as all other text is
        self._columns = [config.pad_token_id, *letters]
        self.units = {SPELLING: Units((BLANK_NAME, *letters.values()), WORD_START)}
        self.frame_rate = SAMPLE_RATE / config.inputs_to_logits_ratio
        # Where a model begins with convolutions, that ratio leaves its adapter out.
        if getattr(config, "add_adapter", False) and hasattr(config, "conv_stride"):
            self.frame_rate /= config.adapter_stride**config.num_adapter_layers

    def save(self, folder: Path) -> None:
        for part in (self._model, self._features, self._tokenizer):
            part.save_pretrained(folder)

    @torch.inference_mode()
    def listen(self, samples: np.ndarray) -> dict[str, np.ndarray]:
        """Log probabilities, [frames, units]. One utterance at a time, since padding would change them."""
        if len(samples) < _SHORTEST_SPEECH or not np.ptp(samples):
            return {
                SPELLING: all_blank(round(len(samples) / SAMPLE_RATE * self.frame_rate), self.units[SPELLING])
            }
        device = self._model.device
        inputs = self._features(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt").to(device)
        with mixed_precision(device):
            logits = self._model(**inputs).logits[0]
        return {SPELLING: logits[:, self._columns].float().log_softmax(dim=1).cpu().numpy()}
