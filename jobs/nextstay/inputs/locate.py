"""Finding each input table's files."""

from pathlib import Path

from nextstay.settings.inputs import InputSettings


def locate_inputs(input_dir: Path, settings: InputSettings) -> dict[str, list[Path]]:
    raise NotImplementedError
