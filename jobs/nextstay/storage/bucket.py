"""Paths in a bucket. A folder is the keys that share its prefix, and exists as long as one of them does."""

import errno
import io
import posixpath
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, ClassVar, NamedTuple, Self

from nextstay.errors import NextstayError
from nextstay.storage import fencing
from nextstay.storage.fencing import ConflictError
from nextstay.storage.remote import RemotePath
from nextstay.storage.s3 import requesting

PART_BYTES = 64 * 2**20  # A larger file is sent in parts of this size.
TAIL_BYTES = 64 * 2**10  # Opening a file fetches this much of its end, where Parquet keeps its index.
MAX_BYTES_AHEAD = 16 * 2**20


class Stat(NamedTuple):
    st_size: int
    st_mtime: int  # Stores give whole seconds.
    etag: str

    @property
    def st_mtime_ns(self) -> int:
        return self.st_mtime * 10**9

    @classmethod
    def of(cls, reply: dict[str, Any], size: int) -> Self:
        return cls(size, int(reply["LastModified"].timestamp()), reply["ETag"])


class BucketPath(RemotePath):
    """Like ``os.DirEntry``, a path that comes from a listing answers ``stat``, ``is_file`` and ``is_dir`` from it."""

    is_in_use: ClassVar[bool] = False  # Whether this process has met such a path.
    _listed: Stat | None = None

    def __init__(self, origin: str, path: PurePosixPath) -> None:
        super().__init__(origin, PurePosixPath(posixpath.normpath(path)))
        BucketPath.is_in_use = True

    @classmethod
    def parse(cls, address: str) -> Self:
        bucket, _, key = address.partition("/")
        if not re.fullmatch(r"[\w.-]+", bucket):  # Not quoted, as it may be a key and a secret.
            raise NextstayError("Write a bucket's address as s3://BUCKET/FOLDER. The rest goes in the AWS_* variables.")
        return cls(f"s3://{bucket}", PurePosixPath("/", key.lstrip("/")))

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> Any:
        from pydantic_core import core_schema

        return core_schema.is_instance_schema(cls, serialization=core_schema.to_string_ser_schema())

    def request(self, operation: str, **options: Any) -> dict[str, Any]:
        with requesting(self) as client:
            return getattr(client, operation)(Bucket=self._bucket, Key=self._key, **options)

    @property
    def _bucket(self) -> str:
        return self.origin.removeprefix("s3://")

    @property
    def _key(self) -> str:
        return str(self.path)[1:]

    @property
    def _prefix(self) -> str:
        return f"{self._key}/".lstrip("/")

    def relative_to(self, folder: Any) -> PurePosixPath:
        if not self.is_relative_to(folder):
            raise ValueError(f"{self} is not in {folder}")
        return self.path.relative_to(folder.path)

    def is_relative_to(self, folder: object) -> bool:
        return self == folder or folder in self.parents

    def stat(self) -> Stat:
        return self._listed or Stat.of(reply := self._read("head_object"), reply["ContentLength"])

    def is_file(self) -> bool:
        try:
            return bool(self._key and self.stat())
        except FileNotFoundError:
            return False

    def is_dir(self) -> bool:
        if self._listed:
            return False
        with requesting(self) as client:
            found = client.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)
        return bool(found.get("Contents")) or not self._key

    def exists(self) -> bool:
        now = self._at(self.path)
        return now.is_file() or now.is_dir()

    def mkdir(self, parents: bool = False, exist_ok: bool = False) -> None:
        """There is nothing to make."""

    def iterdir(self) -> Iterator[Self]:
        return self._list(Delimiter="/")

    def glob(self, pattern: str) -> Iterator[Self]:
        first, slash, rest = pattern.partition("/")
        for entry in self.iterdir():
            if fnmatchcase(entry.name, first) and not (slash and entry._listed):
                yield from entry.glob(rest) if rest else [entry]

    def rglob(self, pattern: str) -> Iterator[Self]:
        """Files only."""
        return (file for file in self._list() if fnmatchcase(file.name, pattern))

    def _list(self, **options: str) -> Iterator[Self]:
        with requesting(self) as client:
            pages = list(
                client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=self._prefix, **options)
            )
        for page in pages:
            for folder in page.get("CommonPrefixes", []):
                if (path := self / f"/{folder['Prefix']}") != self:
                    yield path
            for item in page.get("Contents", []):
                if not item["Key"].endswith("/"):  # Consoles make such keys to stand for folders.
                    path = self / f"/{item['Key']}"
                    path._listed = Stat.of(item, item["Size"])
                    yield path

    def read_bytes(self) -> bytes:
        return self.get()["Body"]

    def read_text(self, encoding: str = "utf-8") -> str:
        return self.read_bytes().decode(encoding)

    def open(self, mode: str = "rb") -> IO[bytes]:
        assert mode == "rb", "Write with storage.files.replacing."
        return io.BufferedReader(StreamReader(self, *self.tail()), TAIL_BYTES)

    def tail(self) -> tuple[Stat, bytes]:
        try:
            reply = self.get(Range=f"bytes=-{TAIL_BYTES}")
        except OSError as error:
            if error.errno != errno.ERANGE:
                raise
            reply = self.get()  # An empty file has no range.
        size = int(reply["ContentRange"].rpartition("/")[2]) if "ContentRange" in reply else len(reply["Body"])
        return Stat.of(reply, size), reply["Body"]

    def get(self, **options: str) -> dict[str, Any]:
        """The reply, with its body read. The client tries a request again, but not a body that breaks off."""
        for attempts_left in (2, 1, 0):
            reply = self._read("get_object", **options)
            try:
                with requesting(self):
                    reply["Body"] = reply["Body"].read()
                break
            except OSError:
                if not attempts_left:
                    raise
        return reply

    def _read(self, operation: str, **options: str) -> dict[str, Any]:
        try:
            reply = self.request(operation, **options)
        except FileNotFoundError:
            fencing.note_read(str(self), None)
            raise
        fencing.note_read(str(self), reply["ETag"])
        return reply

    def upload(self, source: Path) -> None:
        if source.stat().st_size > PART_BYTES:
            return super().upload(source)
        content = source.read_bytes()
        return fencing.note_written(str(self), self.put(content, **self._conditions()))

    @contextmanager
    def uploading(self, source: Path) -> Iterator[None]:
        mark = {"write": uuid.uuid4().hex}
        upload = self.request("create_multipart_upload", Metadata=mark)["UploadId"]
        try:
            parts = []
            with source.open("rb") as stream:
                for number in range(1, 1 + max(1, -(-source.stat().st_size // PART_BYTES))):
                    reply = self.request(
                        "upload_part", UploadId=upload, PartNumber=number, Body=stream.read(PART_BYTES)
                    )
                    parts.append({"PartNumber": number, "ETag": reply["ETag"]})
            yield
            whole = {"UploadId": upload, "MultipartUpload": {"Parts": parts}, **self._conditions()}
            fencing.note_written(
                str(self), self._write(partial(self.request, "complete_multipart_upload", **whole), mark)
            )
        except BaseException:
            with suppress(OSError):
                self.request("abort_multipart_upload", UploadId=upload)
            raise

    def put(self, content: bytes, **conditions: str) -> str:
        """Returns the new ETag. Raises ConflictError if ``IfMatch`` or ``IfNoneMatch`` is not met."""
        mark = {"write": uuid.uuid4().hex}
        return self._write(partial(self.request, "put_object", Body=content, Metadata=mark, **conditions), mark)

    def _write(self, send: Callable[[], dict[str, Any]], mark: dict[str, str]) -> str:
        try:
            return send()["ETag"]
        except (ConflictError, FileNotFoundError):
            # If the answer to a write was lost, the client sent it again, and it conflicts with itself.
            with suppress(FileNotFoundError):
                found = self.request("head_object")
                if mark["write"] in found["Metadata"].values():
                    return found["ETag"]
            raise ConflictError(f"Another process changed {self} meanwhile. Run the command again.") from None

    def _conditions(self) -> dict[str, str]:
        if not (held := fencing.holdings()):
            return {}
        if str(self) not in held[-1].versions:
            self._at(self.path).is_file()  # Notes the version.
        fencing.confirm_leases()
        version = held[-1].versions[str(self)]
        return {"IfMatch": version} if version else {"IfNoneMatch": "*"}

    def unlink(self, missing_ok: bool = False) -> None:
        """Stores do not tell whether the file was there."""
        fencing.confirm_leases()
        with suppress(FileNotFoundError):
            self.request("delete_object")
        fencing.note_written(str(self), None)

    def delete_files(self) -> None:
        """All in and below this folder. They are listed first, so a process that has lost a lease spares newer ones."""
        if files := list(self.rglob("*")):
            fencing.confirm_leases()
        for file in files:
            with suppress(FileNotFoundError):
                file.request("delete_object")
            fencing.note_written(str(file), None)

    def move_files(self, target: Any) -> None:
        for file in self.rglob("*"):
            with requesting(file) as client:
                source = {"Bucket": file._bucket, "Key": file._key}
                client.copy(source, target._bucket, (target / file.relative_to(self))._key)
            file.unlink()

    def abort_uploads(self, name_start: str = "") -> None:
        """Drop the parts that killed writers left in this folder, which no listing of files shows."""
        with requesting(self) as client:
            found = client.list_multipart_uploads(Bucket=self._bucket, Prefix=self._prefix + name_start)
        for upload in found.get("Uploads", []):
            fencing.confirm_leases()
            with suppress(FileNotFoundError):
                (self / f"/{upload['Key']}").request("abort_multipart_upload", UploadId=upload["UploadId"])

    def is_versioned(self) -> bool:
        """Whether the store keeps this file's earlier contents."""
        return self.request("head_object").get("VersionId", "null") != "null"


class RangeReader(io.RawIOBase):
    """Fetches only what is read. If the file is replaced meanwhile, it raises ConflictError and never mixes the two."""

    def __init__(self, path: BucketPath, stat: Stat, tail: bytes) -> None:
        self._path, self._stat, self._tail, self._position = path, stat, tail, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._stat.st_size)[whence]
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        start, tail_start = self._position, self._stat.st_size - len(self._tail)
        end = self._stat.st_size if size is None or size < 0 else min(start + size, self._stat.st_size)
        if start >= end:
            return b""
        content = self._tail[max(start - tail_start, 0) : max(end - tail_start, 0)]
        if start < tail_start:
            wanted = f"bytes={start}-{min(end, tail_start) - 1}"
            content = self._path.get(Range=wanted, IfMatch=self._stat.etag)["Body"] + content
        self._position = end
        return content

    def readall(self) -> bytes:
        return self.read()


class StreamReader(RangeReader):
    """Reads further and further ahead while it is read in order, so that a long file takes few requests."""

    _ahead, _ahead_start = b"", 0

    def readinto(self, buffer: Any) -> int:
        start = self._position
        if not 0 <= start - self._ahead_start < len(self._ahead):
            is_in_order = start == self._ahead_start + len(self._ahead)
            size = min(4 * len(self._ahead), MAX_BYTES_AHEAD) if is_in_order else 0
            self._ahead, self._ahead_start = self.read(max(size, len(buffer))), start
        content = memoryview(self._ahead)[start - self._ahead_start :][: len(buffer)]
        buffer[: len(content)] = content
        self._position = start + len(content)
        return len(content)
