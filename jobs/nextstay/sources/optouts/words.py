"""The words for consent in ``members``, the email tools' own among them."""

from duckdb import DuckDBPyConnection

from nextstay.sources.values import NO_CONSENT_WORDS, TRUE_WORDS

_OPTED_IN = ("opted_in", "opted in", "opted-in")
_YES = (*TRUE_WORDS, *_OPTED_IN)
_NEVER_ASKED = ("never_subscribed", "nonsubscribed", "non-subscribed")


def define_consent_words(db: DuckDBPyConnection) -> None:
    """Make the macros ``says_yes`` and ``says_no`` for the table ``input_members``.

    Klaviyo's SUBSCRIBED is a yes. Braze's subscribed means that the member has said neither yes nor no. Only the
    capitals tell them apart, so a table that also has Braze's opted_in is taken for Braze's.
    """
    query = f"SELECT count(*) FROM input_members WHERE lower(email_consent) IN {_OPTED_IN}"
    klaviyo = "" if db.execute(query).fetchall()[0][0] else "OR word = 'SUBSCRIBED'"
    db.execute(f"CREATE OR REPLACE MACRO says_yes(word) AS coalesce(lower(word) IN {_YES} {klaviyo}, false)")
    db.execute(f"CREATE OR REPLACE MACRO says_no(word) AS lower(word) IN {NO_CONSENT_WORDS}")


def unclear_consent(db: DuckDBPyConnection) -> list[str]:
    """Warnings about words that count as no without saying it."""
    [(unclear, subscribed)] = db.execute(f"""
        SELECT count(*), count(*) FILTER (lower(email_consent) = 'subscribed') FROM input_members
        WHERE NOT (says_yes(email_consent) OR says_no(email_consent) OR lower(email_consent) IN {_NEVER_ASKED})
    """).fetchall()
    hint = " In Braze, subscribed does not mean that the member agreed. Where they did, write yes." * bool(subscribed)
    warning = f"members: email_consent is neither yes nor no in {unclear:,} row(s), which counts as no.{hint}"
    return [warning] if unclear else []
