import pyarrow as pa
import pytest

from nextstay.methods.topics.words import count_words


def words_of(texts, languages=None, stop_words=()):
    return count_words(pa.array(texts), pa.array(languages or [None] * len(texts), pa.string()), stop_words)


def stems(text, language=None, stop_words=()):
    words = words_of([text], [language], stop_words)
    return sorted(words.stems[column] for column in words.counts.indices)


def test_stop_words_numbers_and_punctuation_go_and_the_rest_is_stemmed():
    assert stems("The ROOMS weren’t cleaned,and 2 beds/pools didn't...") == ["bed", "clean", "pool", "room"]


@pytest.mark.parametrize("label", ["fr", "FR", "fr-CA", "fr_FR", " French ", "français", "", None])
def test_french_is_known_by_any_label_or_by_its_stop_words(label):
    assert stems("Les chambres de l'hôtel étaient très propres et nous avons aimé la piscine", label) == [
        "aim",
        "chambr",
        "hôtel",
        "piscin",
        "propr",
    ]


def test_label_decides_when_the_words_do_not():
    assert stems("Betten", "de") == ["bett"]
    assert stems("Betten") == ["betten"]


def test_language_without_a_stemmer_keeps_whole_words():
    assert stems("чиста кімната", "uk") == ["кімната", "чиста"]


def test_an_accent_is_the_same_however_it_is_encoded():
    assert stems("cafe\u0301") == stems("café") == ["café"]


def test_addresses_links_and_own_stop_words_are_left_out():
    assert stems("Acme garden anna.canary@example.com https://example.com/spa", stop_words=["ACME"]) == ["garden"]


def test_vocabulary_holds_shared_stems_in_their_commonest_spelling():
    words = words_of(["beaches beaches pool", "beach pool", "pool sauna sauna", "", "123"])
    assert words.vocabulary(10) == {"pool": "pool", "beach": "beaches"}
    assert words.vocabulary(1) == {"pool": "pool"}
    assert words.stem_counts(["beach", "gym"]).toarray().tolist() == [[2, 0], [1, 0], [0, 0], [0, 0], [0, 0]]
