"""Other toolkits' decoders. Each maker takes an LM weight, a word bonus and a blank penalty."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from rehear.text.lexicon import Lexicon
from rehear.text.units import BLANK, WORD_START, Units
from rehear.text.vocabulary import FIRST_WORD, Vocabulary


def flashlight_decoder(units: Units, lexicon: Lexicon, arpa: Path) -> Callable:
    """Set up as torchaudio's ctc_decoder does it, but with one LM and trie for all weights."""
    from flashlight.lib.text import decoder as fl
    from flashlight.lib.text.decoder.kenlm import KenLM
    from flashlight.lib.text.dictionary import create_word_dict

    words = create_word_dict(
        {word: [list(way) for way in ways] for word, ways in lexicon.items()} | {"<unk>": []}
    )
    lm, trie = KenLM(str(arpa), words), fl.Trie(len(units.names), BLANK)
    for word, ways in lexicon.items():
        index = words.get_index(word)
        for way in ways:
            trie.insert(
                list(map(units.names.index, units.of_word(way))), index, lm.score(lm.start(False), index)[1]
            )
    trie.smear(fl.SmearingMode.MAX)

    def make(lm_weight: float, word_bonus: float, blank_penalty: float) -> Callable:
        options = fl.LexiconDecoderOptions(
            beam_size=500,
            beam_size_token=len(units.names),
            beam_threshold=20,
            lm_weight=lm_weight,
            word_score=word_bonus,
            unk_score=-np.inf,
            sil_score=0,
            log_add=True,
            criterion_type=fl.CriterionType.CTC,
        )
        decoder = fl.LexiconDecoder(options, trie, lm, BLANK, BLANK, words.get_index("<unk>"), [], False)

        def decode(log_probs: np.ndarray) -> list[str]:
            log_probs = _penalise(log_probs, blank_penalty)
            texts: dict[str, None] = {}
            for result in decoder.decode(log_probs.ctypes.data, *log_probs.shape):
                texts[" ".join(words.get_entry(word) for word in result.words if word >= 0)] = None
                if len(texts) == 10:
                    break
            return list(texts)

        return decode

    return make


def pyctcdecode_decoder(units: Units, vocabulary: Vocabulary, arpa: Path) -> Callable:
    from pyctcdecode import build_ctcdecoder

    labels = ["", *(name.replace(WORD_START, " ") for name in units.names[1:])]
    decoder = build_ctcdecoder(labels, str(arpa), vocabulary.words[FIRST_WORD:])

    def make(lm_weight: float, word_bonus: float, blank_penalty: float) -> Callable:
        def decode(log_probs: np.ndarray, hotwords: Sequence[str] = (), weight: float = 0) -> list[str]:
            decoder.reset_params(alpha=lm_weight, beta=word_bonus)
            beams = decoder.decode_beams(
                _penalise(log_probs, blank_penalty), hotwords=hotwords, hotword_weight=weight
            )
            return [beam[0] for beam in beams[:10]]

        return decode

    return make


def tune_by_steps(errors: Callable[[tuple], float], start: tuple, steps: tuple) -> tuple:
    """Move one weight at a time for as long as that helps; then again with half the steps."""
    best = start
    for scale in (1, 0.5):
        for index, step in enumerate(steps):
            for sign in (scale, -scale):
                while errors(
                    tried := (*best[:index], round(best[index] + sign * step, 3), *best[index + 1 :])
                ) < errors(best):
                    best = tried
    return best


def _penalise(log_probs: np.ndarray, penalty: float) -> np.ndarray:
    penalised = np.array(log_probs, np.float32)
    penalised[:, BLANK] -= penalty
    return penalised
