"""A bias list, compiled for one request."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, product

import numpy as np

from rehear.bias.boost import boost_phrases, share_of_list
from rehear.bias.lists import Phrase
from rehear.errors import first_few
from rehear.ngram.model import NgramModel, score_fragments
from rehear.progress import log
from rehear.search.alphabet import Alphabet
from rehear.search.tree import ENTRY, Tree, build_tree
from rehear.text.lexicon import Lexicon
from rehear.text.normalise import normalise
from rehear.text.vocabulary import END, UNKNOWN

Pronounce = Callable[[Iterable[str]], Lexicon]

_MOST_VARIANTS = 8  # of one phrase
_CLASS_BIAS = 3.0  # the n-gram knows where a class is likely, so its members need less than other phrases


@dataclass(frozen=True)
class CompiledPhrases:
    """An entry's source is its place in these lists, which repeat a phrase for each way to say it."""

    tree: Tree
    phrases: Sequence[Phrase]
    word_paths: Sequence[Sequence[str]]
    entries: np.ndarray
    shares: np.ndarray


def compile_phrases(
    phrases: Sequence[Phrase], alphabet: Alphabet, lm: NgramModel, unseen: float, pronounce: Pronounce
) -> CompiledPhrases:
    """`unseen` is added to <unk>'s score for each word that the n-gram lacks."""
    variants = _ways_to_say(phrases, alphabet, pronounce)
    if lost := [phrase.text for phrase, ways in zip(phrases, variants, strict=True) if not ways]:
        log.warning(f"the model's units cannot express {len(lost)} bias phrase(s): {first_few(lost)}")
    shares = share_of_list(phrases)
    entries, words = _score(phrases, shares, lm, unseen)
    source = np.repeat(np.arange(len(phrases)), np.array([len(ways) for ways in variants], np.int64))
    entries, word_paths = entries[source], [*ways for ways in variants]
    entries["source"] = np.arange(len(entries))
    tree = build_tree(list(map("".join, word_paths)), entries, words, alphabet.spells)
    return CompiledPhrases(
        tree, [phrases[index] for index in source.tolist()], word_paths, entries, shares[source]
    )


def _ways_to_say(
    phrases: Sequence[Phrase], alphabet: Alphabet, pronounce: Pronounce
) -> list[list[tuple[str, ...]]]:
    """Each way is a path for each word. A phrase with a pronunciation of its own may have one path in all."""
    words = dict.fromkeys(*phrase.text.split() for phrase in phrases)
    if alphabet.spells:
        paths = {word: [alphabet.spell(word)] for word in words}
    else:
        paths = {word: list(map(alphabet.path, variants)) for word, variants in pronounce(words).items()}
    ways = []
    for phrase in phrases:
        if phrase.pronunciation:
            sizes = [len(paths.get(word, [word])[0]) or 1 for word in phrase.text.split()]
            readings = _readings(phrase, alphabet, pronounce)
            found = [*alphabet.sound_out(reading, sizes) for reading in readings]
        else:
            found = list(
                islice(product(*(paths.get(word, []) for word in phrase.text.split())), _MOST_VARIANTS)
            )
        ways.append(list(filter(all, found)))
    return ways


def _readings(phrase: Phrase, alphabet: Alphabet, pronounce: Pronounce) -> list[str]:
    """For a model with phones, words that sound like the phrase are turned into theirs."""
    if alphabet.spells or alphabet.is_phones(phrase.pronunciation):
        return [phrase.pronunciation]
    words = (normalise(phrase.pronunciation) if phrase.text.isupper() else phrase.pronunciation).split()
    lexicon = pronounce(words)
    variants = islice(product(*(lexicon.get(word, []) for word in words)), _MOST_VARIANTS)
    return [" ".join(chain(*each)) for each in variants]


def _score(
    phrases: Sequence[Phrase], shares: np.ndarray, lm: NgramModel, unseen: float
) -> tuple[np.ndarray, np.ndarray]:
    """An entry for each phrase, and what the n-gram sees of it: a class token that it knows, or the words."""
    known = {
        token for token in {phrase.token for phrase in phrases} if lm.vocabulary.encode(token) != [UNKNOWN]
    }
    as_class = np.array([phrase.token in known for phrase in phrases], bool)
    words = lm.vocabulary.encode_corpus(each.token if each.token in known else each.text for each in phrases)
    entries, stops = np.zeros(len(phrases), ENTRY), np.flatnonzero(words == END)
    entries["first_word"], entries["stop_word"] = np.append(0, stops + 1)[:-1], stops
    entries["length"] = [phrase.text.count(" ") + 1 for phrase in phrases]
    unknown = np.diff((words == UNKNOWN).cumsum()[stops], prepend=0)
    one_known_word = (entries["length"] == 1) & (unknown == 0) & ~as_class
    entries["identity"] = np.where(one_known_word, words[stops - 1], -1 - np.arange(len(phrases)))
    entries["lm_offset"] = np.where(as_class, shares, unseen * unknown)
    unboosted = score_fragments(lm.trie, words) + entries["lm_offset"]
    entries["bias"] = np.where(as_class, _CLASS_BIAS, boost_phrases(unboosted, shares, len(phrases)))
    entries["prior"] = unboosted + entries["bias"]
    return entries, words
