"""Between tables and models: loading arrays, training per cluster, reading models back."""
