"""Speech to text, through both passes."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np

from rehear.acoustic.model import AcousticModel, load_acoustic_model
from rehear.acoustic.pretrained import PretrainedCtc
from rehear.bias.lists import Phrase, clean_phrases
from rehear.config.schema import Normalisation
from rehear.errors import UserError
from rehear.formats.audio import SAMPLE_RATE, file_utterance, open_recording, windows_of_samples
from rehear.formats.model_folders import check_model, is_experiment
from rehear.formats.nbest import Hypothesis
from rehear.recognizer.folders import ModelFolder
from rehear.recognizer.long_audio import Heads, cut_into_pieces
from rehear.recognizer.passes import Passes
from rehear.recognizer.transcript import Piece, Transcript
from rehear.search.phrases import CompiledPhrases
from rehear.text.emissions import SPELLING, greedy_hypothesis
from rehear.text.normalise import load_normalisation
from rehear.threads import threaded_map
from rehear.training.devices import choose_device

Bias = Iterable[str | Phrase] | CompiledPhrases


class Recognizer:
    """Load it once. It may then be called from many threads, each with a bias list of its own."""

    def __init__(self, model: str | Path, lms: Iterable[str | Path] = (), device: str = "auto") -> None:
        """`model` is an experiment, an export, or a Hugging Face CTC model. `lms` replace its own LMs."""
        check_model(Path(model))
        folder = ModelFolder(Path(model)) if is_experiment(Path(model)) else None
        self._listener = _load_listener(model, folder, device)
        settings = folder and folder.find("lang/units", "lang/lexicon")
        self.normalisation = load_normalisation(settings) if settings else Normalisation()
        given = [Path(lms)] if isinstance(lms, str | Path) else list(map(Path, lms))
        self._passes = None
        if given or (folder and folder.search[0]):
            self._passes = Passes(
                folder, given, self._listener.units, self._listener.frame_rate, self.normalisation
            )

    def compile_bias(self, phrases: Iterable[str | Phrase]) -> CompiledPhrases | None:
        """For a list that serves many requests."""
        if not (cleaned := clean_phrases(phrases, self.normalisation, "bias")):
            return None
        if not self._passes:
            raise UserError("bias works inside the beam search, which needs a language model; add one (--lm)")
        return self._passes.decoder.compile(cleaned)

    def transcribe(
        self,
        audio: str | Path | np.ndarray,
        bias: Bias | None = None,
        sample_rate: int = SAMPLE_RATE,
        jobs: int = 1,
    ) -> Transcript:
        """`audio` is a file, or samples [time] or [time, channels]. `jobs` threads share long audio."""
        if not isinstance(audio, str | PathLike):
            return self.transcribe_windows(
                windows_of_samples(np.asarray(audio), int(sample_rate)), bias, jobs
            )
        utterance = file_utterance(Path(audio))
        with open_recording(utterance) as recording:
            return self.transcribe_windows(recording.windows(utterance), bias, jobs)

    def transcribe_windows(self, windows: Iterator[np.ndarray], bias: Bias | None, jobs: int) -> Transcript:
        compiled = bias if bias is None or isinstance(bias, CompiledPhrases) else self.compile_bias(bias)
        listener, passes = self._listener, self._passes

        def decode(emissions: Heads) -> tuple[int, list[Hypothesis]]:
            frames = len(emissions[SPELLING])
            if passes:
                return frames, passes.decode(emissions, compiled)
            return frames, [
                greedy_hypothesis(emissions[SPELLING], listener.units[SPELLING], listener.frame_rate)
            ]

        emitted = threaded_map(listener.listen, windows, jobs)
        pieces, start = [], 0
        for frames, hypotheses in threaded_map(decode, cut_into_pieces(emitted, listener.frame_rate), jobs):
            pieces.append(
                Piece(start / listener.frame_rate, (start + frames) / listener.frame_rate, hypotheses)
            )
            start += frames
        return Transcript(pieces)


def _load_listener(
    model: str | Path, folder: ModelFolder | None, device: str
) -> AcousticModel | PretrainedCtc:
    if folder and not folder.is_pretrained:
        return load_acoustic_model(folder.root / "am").to(choose_device(device))
    return PretrainedCtc(str(folder.root / "am" if folder else model), choose_device(device))
