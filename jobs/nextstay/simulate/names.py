"""Invented names. No name is meant to be that of a real hotel, venue, team, act or person."""

from itertools import product

import numpy as np
from numpy.random import Generator

from nextstay.methods.models.data import Ints


def _words(text: str) -> list[str]:
    return text.split()


_ADJECTIVES = _words("""
    Amber Ashen Brass Brittle Cobalt Copper Crooked Dusky Drowsy Feral Fickle Flannel Frosted Gilded Glassy Hasty
    Hollow Humble Indigo Jaunty Lanky Lunar Marble Mellow Mossy Nimble Ochre Pewter Quiet Restless Rusty Saffron
    Salty Slanted Tawny Tidal Umber Velour Wicker Woollen""")
_NOUNS = _words("""
    Acorn Anchor Badger Balloon Beacon Bobbin Cactus Chimney Comet Cricket Curlew Dynamo Ember Ferret Gazebo Glacier
    Harpoon Kettle Lagoon Lantern Lemur Magnet Marmot Meadow Mitten Nebula Orchard Paddle Parasol Pebble Pylon Quill
    Radiator Satchel Sextant Thimble Turbine Walnut Weevil Zipper""")
_ACT_FORMS = ["{}s", "{} Club", "{} Orchestra", "{} Collective", "{} Quartet", "{} Parade", "{} Society"]
_SYLLABLES = [
    _words("Al Bel Bran Cal Cor Dal Dren El Fen Gal Hal Ist Jor Kel Lor Mar Nor Ol Pel Quen Ros Sel Tor Ul Ver Wen"),
    _words("a e i o u ari eli ino ova essa"),
    _words("dane mont ric vik lune wick mere stad nor thal vane quist"),
]

MAX_ACTS = len(_ADJECTIVES) * len(_NOUNS) * len(_ACT_FORMS)
TEAM_NICKNAMES = _words("""
    Herons Otters Lamplighters Stags Kestrels Millers Bargemen Ibexes Coopers Martens Glaziers Bitterns Weavers Newts
    Tanners Plovers Chandlers Stoats Fletchers Puffins Wrights Voles Masons Egrets""")


def act_names(rng: Generator, count: int) -> list[str]:
    """Distinct names, of which the short ones are used up first."""
    pairs = [" ".join(pair) for pair in product(_ADJECTIVES, _NOUNS)]
    return [form.format(pairs[pair]) for form in _ACT_FORMS for pair in rng.permutation(len(pairs))][:count]


def coined(rng: Generator, count: int) -> list[str]:
    """Made-up words, which repeat only after some three thousand."""
    every = ["".join(syllables) for syllables in product(*_SYLLABLES)]
    order: Ints = np.resize(rng.permutation(len(every)), count)
    return [every[position] for position in order]
