import tomllib

import pytest

from nextstay.campaigns.definition.campaign import load_campaign
from nextstay.errors import NextstayError
from nextstay.settings import load_settings
from nextstay.settings.base import read_toml


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_settings_and_campaigns_are_read_as_windows_saves_them(tmp_path, encoding):
    path = tmp_path / "saved.toml"
    path.write_bytes('\ufeff[inputs.tables.members.columns]\r\nmember_id = "N° client"\r\n'.encode(encoding))
    assert load_settings(path).inputs.of("members").columns == {"member_id": "N° client"}
    path.write_bytes('\ufeffname = "Été"\r\nkind = "hotels"\r\n'.encode(encoding))
    assert load_campaign(path).name == "Été"


def test_the_thesiss_routing_gets_a_full_bprx3_unless_the_file_sizes_it(tmp_path):
    def size(text):
        (path := tmp_path / "settings.toml").write_text(text)
        bprx3 = load_settings(path).models.bprx3
        return bprx3.factors, bprx3.epochs

    assert size("") == (32, 15)
    assert size('ranker.method = "segments"') == (128, 30)
    assert size('ranker.method = "segments"\nmodels.bprx3.factors = 32') == (32, 30)


def test_a_file_in_a_legacy_encoding_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "saved.toml").write_bytes('name = "Été"'.encode("cp1252"))
    with pytest.raises(NextstayError, match=r"saved\.toml is not UTF-8 text\. Save it again"):
        read_toml(tmp_path / "saved.toml")


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u3000"])
def test_odd_spaces_are_spaces_between_tokens_and_stay_inside_quotes(tmp_path, space):
    # ~ is a space between tokens, and _ is one inside quotes.
    lines = [
        "~plain~=~1~# it's a \" comment",
        r"""escaped~=~["a\"_#_'",~"b\\",~'c_\',~"",~'_"']""",
        '[~table~]~\n"a_key"~=~{~x~=~"_"~}',
        'long~=~"""a_"\n_""_\\"""_b""""~',
        "raw~=~'''a_'\n_''''~\nlast~=~'_'",
    ]
    text = "\n".join(lines).replace("_", space)
    (tmp_path / "pasted.toml").write_text(text.replace("~", space), encoding="utf-8")
    assert read_toml(tmp_path / "pasted.toml") == tomllib.loads(text.replace("~", " "))
