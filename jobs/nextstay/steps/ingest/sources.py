"""Getting a table's files ready for Spark. What Spark cannot read safely as it is, is staged as Parquet first."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from nextstay.sources.columns import column_of, is_id
from nextstay.sources.layout import Layout, reading
from nextstay.sources.quoting import identifier, literal
from nextstay.sources.rows import IS_RAGGED, count_plain_lines, read_batches, usable_type
from nextstay.sources.text import path_list, plain_csv_query
from nextstay.sources.values import mask_addresses, plain_names

# Their names are compared with each other, so an accent must be stored one way. Spark has no function for that.
NAMED_TABLES = ("hotels", "events", "venues", "artists")


@dataclass(frozen=True)
class Source:
    """Files that are read in one go, because their columns agree in place and type."""

    layout: Layout
    kind: str  # csv, parquet or staged.
    stored_names: dict[str, str]  # Our name -> the name under which it is read.
    types: dict[str, pa.DataType]
    is_crawled: bool
    paths: list[Path]
    rows: int  # Counted without Spark.

    def is_text(self, name: str) -> bool:
        return self.types.get(name) == pa.string()

    def text_query(self) -> str:
        """The well-formed rows under our names, for DuckDB."""
        if self.kind == "csv":
            return plain_csv_query(self.layout, self.paths)
        quoted = {ours: stored.replace('"', '""') for ours, stored in self.stored_names.items()}
        columns = ", ".join(f'"{stored}" AS "{ours}"' for ours, stored in quoted.items())
        where = f"WHERE NOT {IS_RAGGED}" if self.kind == "staged" else ""
        return f"SELECT {columns} FROM read_parquet({path_list(self.paths)}, hive_partitioning = false) {where}"

    def frame(self, spark: SparkSession, input_dir: Path) -> DataFrame:
        """Every row under our names, with ``_file`` and IS_RAGGED."""
        # Spark takes every path for a pattern.
        paths = [re.sub(r"([\\*?\[\]{}])", r"\\\1", str(path)) for path in self.paths]
        reader = spark.read.option("recursiveFileLookup", True)
        uri = "url_decode(replace(regexp_replace(_metadata.file_path, '^file:/*', '/'), '+', '%2B'))"
        file = f"replace({uri}, {literal(f'{input_dir}/')}, '')"
        if len(paths) == 1:
            file = literal(file_name(self.paths[0], input_dir))
        fields = [(self.stored_names[name], stored) for name, stored in self.types.items()]
        if self.kind == "csv":
            schema = "".join(f"c{place} STRING, " for place in range(self.layout.width)) + "_corrupt_record STRING"
            # With pruning, Spark does not notice that a row has too many or too few values.
            reader = reader.schema(schema).option("columnPruning", False)
            rows = reader.csv(paths, sep=self.layout.separator, header=True, escape='"')
            is_ragged = "_corrupt_record IS NOT NULL"
        else:
            is_ragged = "false"
            if self.kind == "staged":
                fields += [("_file", pa.string()), (IS_RAGGED, pa.bool_())]
                file, is_ragged = "_file", IS_RAGGED
            stored_schema = from_arrow_schema(pa.schema(dict(fields)), prefer_timestamp_ntz=True)
            rows = reader.schema(stored_schema).parquet(*paths)
        columns = [f"{identifier(stored)} AS {identifier(ours)}" for ours, stored in self.stored_names.items()]
        return rows.selectExpr(*columns, f"{file} AS _file", f"{is_ragged} AS {IS_RAGGED}")


def file_name(path: Path, input_dir: Path) -> str:
    return str(path).removeprefix(f"{input_dir}/")


def prepare_sources(layouts: list[Layout], crawled: set[Path], input_dir: Path, scratch: Path) -> list[Source]:
    groups: dict[object, Source] = {}
    for number, whole in enumerate(layouts):
        public = {name: place for name, place in whole.positions.items() if not column_of(whole.table, name).private}
        layout, is_crawled = replace(whole, positions=public), whole.path in crawled
        source = _direct(layout, is_crawled) or _staged(layout, is_crawled, input_dir, scratch / f"{number}.parquet")
        dialect = (layout.separator, layout.width, layout.path.suffix) if source.kind == "csv" else None
        key = (
            source.kind,
            dialect,
            is_crawled,
            frozenset(source.stored_names.items()),
            frozenset(source.types.items()),
        )
        if same := groups.get(key):
            source = replace(same, paths=[*same.paths, *source.paths], rows=same.rows + source.rows)
        groups[key] = source
    return list(groups.values())


def _direct(layout: Layout, is_crawled: bool) -> Source | None:
    path = layout.path
    # Hadoop cannot open a path with a colon, skips what looks hidden, and unzips only what ends in .gz.
    if re.search(r"[:\\]|/[._][^/]*$|\.(?:GZ|Gz|gZ)$", str(path)):
        return None
    if layout.table in NAMED_TABLES:
        return None
    if count := count_plain_lines(layout):
        names = {name: f"c{place}" for name, place in layout.positions.items()}
        return Source(layout, "csv", names, dict.fromkeys(names, pa.string()), is_crawled, [path], count.rows)
    if layout.format != "parquet":
        return None
    with reading(layout.table, path), pq.ParquetFile(path) as file:
        schema, rows = file.schema_arrow, file.metadata.num_rows
    stored = {name: schema.field(place).type for name, place in layout.positions.items()}
    types = {name: usable_type(layout.table, name, stored[name]) for name in stored}
    if any(_as_spark_sees(stored[name]) != types[name] for name in stored):
        return None
    names = {name: layout.header[place] for name, place in layout.positions.items()}
    return Source(layout, "parquet", names, types, is_crawled, [path], rows)


def _as_spark_sees(stored: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(stored):
        stored = stored.value_type
    if pa.types.is_timestamp(stored) and stored.unit != "ns":
        return pa.timestamp("us", stored.tz and "UTC")
    return pa.string() if stored in (pa.large_string(), pa.string_view()) else stored


def _staged(layout: Layout, is_crawled: bool, input_dir: Path, path: Path) -> Source:
    """The copy lies in the warehouse's folder, where executors can reach it, so it holds no address."""
    name = pa.scalar(file_name(layout.path, input_dir))
    batches = (
        _tidied(batch, layout.table in NAMED_TABLES).append_column("_file", pa.repeat(name, len(batch)))
        for batch in read_batches(layout)
    )
    first = next(batches)
    path.parent.mkdir(parents=True, exist_ok=True)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for batch in batches:
            writer.write_table(batch)
    types = {column: first.schema.field(column).type for column in layout.positions}
    names = {column: column for column in types}
    return Source(layout, "staged", names, types, is_crawled, [path], pq.read_metadata(path).num_rows)


def _tidied(batch: pa.Table, has_names: bool) -> pa.Table:
    def tidy(name: str, texts: pa.Array) -> pa.Array:
        if has_names and not is_id(name):
            texts = plain_names(texts)
        return mask_addresses(texts)

    columns = {name: batch[name].combine_chunks() for name in batch.column_names}
    for name, values in columns.items():
        if values.type == pa.string():
            columns[name] = tidy(name, values)
        elif pa.types.is_list(values.type):
            columns[name] = pa.ListArray.from_arrays(values.offsets, tidy(name, values.values), mask=values.is_null())
    return pa.table(columns)
