"""The Spark step that turns input files into clean tables and rejected rows."""
