"""A send's files in the folder that it is exported to."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from nextstay.campaigns.draft import Draft
from nextstay.campaigns.formats import MEGABYTE
from nextstay.warehouse.files import replacing, write_text

BLOCK_BYTES = 4 * MEGABYTE


@dataclass(frozen=True)
class Outbox:
    folder: Path
    campaign: str
    send_date: date

    def path(self, ending: str) -> Path:
        return self.folder / f"{self.campaign}_{self.send_date}_{ending}"

    def clear(self) -> list[Path]:
        """Delete the send's files, the manifest first, and whatever a killed export left. Other files stay."""
        own = re.compile(rf"\.?{re.escape(self.path('').name)}(manifest\.json|[0-9]+\.csv)(\.\w+\.draft)?")
        files = sorted((path for path in self.folder.glob("*") if own.fullmatch(path.name)), reverse=True)
        for path in files:
            path.unlink()
        return files

    @contextmanager
    def writing(self, draft: Draft, facts: dict[str, Any]) -> Iterator[list[Path]]:
        """Write ``list_rows`` under hidden names, and show the files if the block ends without an error."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.clear()
        campaign = draft.campaign
        limits = [campaign.layout.max_file_bytes, int((campaign.max_file_mb or 0) * MEGABYTE)]
        max_bytes = min(filter(None, limits), default=2**62)
        whole = self.folder / f".{self.path('0.csv').name}.whole.draft"
        files = []
        with ExitStack() as drafts:
            drafts.callback(whole.unlink, missing_ok=True)
            draft.db.table("list_rows").write_csv(str(whole), header=True, use_tmp_file=False)
            with whole.open("rb") as rows:
                header = rows.readline()
                for number in count(1):
                    path = self.path(f"{number}.csv")
                    part = _copy_part(header, rows, drafts.enter_context(replacing(path)), max_bytes)
                    files.append({"name": path.name, **part})
                    if not rows.peek(1):
                        break
                    if not part["rows"]:
                        raise draft.error(f"max_file_mb = {campaign.max_file_mb:g} is too small for one row. Raise it.")
            whole.unlink()
            yield [self.folder / file["name"] for file in files]
        write_text(self.path("manifest.json"), json.dumps(facts | {"files": files}, indent=1, ensure_ascii=False))


def _copy_part(header: bytes, rows: BinaryIO, path: Path, max_bytes: int) -> dict[str, Any]:
    """Copy as many whole rows as fit. No value holds a line break, so a row is a line."""
    digest, copied = hashlib.sha256(header), 0
    with path.open("wb") as part:
        part.write(header)
        while True:
            block = rows.read(max(min(BLOCK_BYTES, max_bytes - part.tell()), 0))
            lines = block[: block.rfind(b"\n") + 1]
            rows.seek(len(lines) - len(block), 1)
            if not lines:
                return {"rows": copied, "bytes": part.tell(), "sha256": digest.hexdigest()}
            part.write(lines)
            digest.update(lines)
            copied += lines.count(b"\n")
