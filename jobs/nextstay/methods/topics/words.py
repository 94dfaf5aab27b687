"""From texts to counts of word stems. Python handles each distinct word once; Arrow and SciPy handle the texts."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer
from scipy.sparse import csr_matrix
from stop_words import LANGUAGE_MAPPING, get_stop_words

from nextstay.methods.models.data import Floats, Ints

# English is first, and so wins a tie when a text's language is guessed.
LANGUAGES = ["english", *sorted(set(LANGUAGE_MAPPING.values()) - {"english"})]
SHORTEST_WORD, LONGEST_WORD = 3, 30
# The English list was made for web search. These words on it say something about a hotel.
NOT_STOP_WORDS = {"area", "big", "large", "new", "old", "room", "rooms", "small", "work", "working"}


@dataclass(frozen=True)
class Words:
    """One column per word and language, without stop words."""

    counts: csr_matrix  # Texts × columns.
    words: list[str]
    stems: list[str]

    def vocabulary(self, size: int) -> dict[str, str]:
        """The stems that most texts use, each with its commonest spelling. One that a single text uses is left out."""
        stems = sorted(set(self.stems))
        texts = self.stem_counts(stems).getnnz(axis=0)
        uses = self.counts.sum(axis=0).A1.tolist()
        spelling = {stem: word for _, word, stem in sorted(zip(uses, self.words, self.stems, strict=True))}
        return {stems[at]: spelling[stems[at]] for at in np.argsort(-texts, kind="stable")[:size] if texts[at] > 1}

    def stem_counts(self, stems: Sequence[str]) -> csr_matrix:
        """Texts × these stems."""
        position = pc.index_in(pa.array(self.stems, pa.string()), pa.array(stems, pa.string()))
        known = np.flatnonzero(position.is_valid())
        counts = self.counts @ _ones(known, position.drop_null().to_numpy(), (len(self.stems), len(stems)))
        counts.sort_indices()
        return counts


def count_words(texts: pa.Array, languages: pa.Array, extra_stop_words: Sequence[str] = ()) -> Words:
    counts, words = _split(texts)
    language = _languages(languages, counts, words)
    entries = counts.tocoo()
    pairs, column = np.unique(language[entries.row] * len(words) + entries.col, return_inverse=True)
    ignored = set(_split(pa.array(extra_stop_words, pa.string()))[1])
    kept, spellings, stems = [], [], []
    for at, pair in enumerate(pairs.tolist()):
        name, word = LANGUAGES[pair // len(words)], words[pair % len(words)]
        if SHORTEST_WORD <= len(word) <= LONGEST_WORD and word not in _stop_words(name) and word not in ignored:
            kept.append(at)
            spellings.append(word)
            stems.append(stemmer.stemWord(word) if (stemmer := _stemmer(name)) else word)
    by_language = csr_matrix((entries.data, (entries.row, column)), shape=(len(texts), len(pairs)))
    return Words(by_language[:, kept], spellings, stems)


def _split(texts: pa.Array) -> tuple[csr_matrix, list[str]]:
    """Texts × words, and the words in lower case. Splitting at spaces is quick, and leaves few distinct pieces."""
    pieces_in_texts, pieces = _count_items(pc.utf8_split_whitespace(texts))
    plain = ["" if "@" in piece or "://" in piece else unicodedata.normalize("NFKC", piece).lower() for piece in pieces]
    words_in_pieces, words = _count_items(pc.split_pattern_regex(pa.array(plain, pa.string()), r"[^\pL\pM]+"))
    return pieces_in_texts @ words_in_pieces, words


def _count_items(lists: pa.Array) -> tuple[csr_matrix, list[str]]:
    items = pc.list_flatten(lists).dictionary_encode()
    shape = (len(lists), len(items.dictionary))
    return _ones(pc.list_parent_indices(lists).to_numpy(), items.indices.to_numpy(), shape), items.dictionary.tolist()


def _ones(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_matrix:
    return csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)


def _languages(labels: pa.Array, counts: csr_matrix, words: list[str]) -> Ints:
    """Each text's position in ``LANGUAGES``: by its label, or else the language whose stop words it uses most."""
    is_stop_word: Floats = np.zeros((len(words), len(LANGUAGES)), np.float32)
    position = {word: at for at, word in enumerate(words) if word}
    for language, name in enumerate(LANGUAGES):
        is_stop_word[[position[word] for word in _stop_words(name) if word in position], language] = 1
    guessed = (counts @ is_stop_word).argmax(axis=1)

    encoded = labels.fill_null("").dictionary_encode()
    codes = [re.split("[-_]", label.strip().lower())[0] for label in encoded.dictionary.tolist()]
    names = [LANGUAGE_MAPPING.get(code, code) for code in codes]
    given = np.array([LANGUAGES.index(name) if name in LANGUAGES else -1 for name in names], np.int64)
    given = given[encoded.indices.to_numpy()]
    return np.where(given < 0, guessed, given)


@cache
def _stop_words(language: str) -> frozenset[str]:
    # Split as texts are, so that "didn't" on the list stops "didn".
    return frozenset(_split(pa.array(get_stop_words(language), pa.string()))[1]) - NOT_STOP_WORDS


@cache
def _stemmer(language: str) -> Stemmer.Stemmer | None:
    return Stemmer.Stemmer(language, 0) if language in Stemmer.algorithms() else None
