"""The models: arrays in, arrays out. They know neither Spark nor files."""
