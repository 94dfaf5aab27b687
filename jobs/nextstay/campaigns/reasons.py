"""Reasons in the member's language."""

import re
from functools import cache

import pycountry

from nextstay.scoring import reasons
from nextstay.settings.base import suggestion

Templates = dict[str, dict[str, str]]  # Language -> reason code -> wording.

BUILT_IN: Templates = {
    "en": reasons.ENGLISH | {"near_venue": "Close to {detail}"},
    "fr": {
        "booked_before": "Vous avez déjà réservé cet hôtel",
        "viewed": "Vous avez consulté cet hôtel",
        "searched_place": "Dans un lieu que vous avez recherché",
        "booked_together": "Les clients qui ont réservé {detail} ont aussi réservé cet hôtel",
        "near_past_stay": "Près de {detail}, que vous avez déjà réservé",
        "same_brand": "Un autre hôtel {detail}, une marque que vous connaissez",
        "events_nearby": "De grands événements approchent à proximité",
        "popular_in_market": "Apprécié des membres de votre pays et de pays semblables",
        "popular": "Apprécié de nos membres",
        "new_opening": "L’un de nos tout nouveaux hôtels",
        "discover": "Un hôtel à découvrir",
        "near_venue": "À proximité : {detail}",
    },
}


@cache
def language_code(text: str) -> str:
    """The ISO 639 code of "FR", "fr-CA", "fra" or "French". What is no language comes back in lower case."""
    word = re.split(r"[-_ ]", text.strip().lower())[0]
    if len(word) <= 2:
        return word
    # Codes first: "Fre" and "Eng" could also be the names of small languages.
    found = (pycountry.languages.get(**{key: word}) for key in ("alpha_3", "bibliographic", "name"))
    return next((getattr(language, "alpha_2", word) for language in found if language), word)


def check_templates(templates: Templates) -> Templates:
    english = BUILT_IN["en"]
    for language, wordings in templates.items():
        for code, wording in wordings.items():
            if code not in english:
                hint = suggestion(code, english) or f" The codes: {', '.join(english)}."
                raise ValueError(f"{language}: there is no reason {code!r}.{hint}")
            allowed = "{detail}" if "{detail}" in english[code] else ""
            if re.search("[{}]", wording.replace(allowed, "")):
                raise ValueError(f"{language}.{code}: it can hold {allowed or 'nothing'} in braces, and nothing else")
    return templates


def word(code: str, detail: str | None, language: str | None, layers: list[Templates]) -> str:
    """The last layer's wording in the member's own variety, such as fr-CA, or else their language, or else English."""
    variety = _tag(language or "en")
    wording = next(
        wordings[code]
        for wanted in (variety, language_code(variety), "en")
        for layer in [*reversed(layers), BUILT_IN]
        for name, wordings in layer.items()
        if _tag(name) == wanted and code in wordings
    )
    return wording.replace("{detail}", detail or "")


@cache
def _tag(language: str) -> str:
    return "-".join([language_code(language), *re.split(r"[-_]", language.strip().lower())[1:]])
