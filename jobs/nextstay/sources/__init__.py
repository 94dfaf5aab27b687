"""Finding users' files and working out their dialect and columns, without a JVM. The ingest and the export share it."""
