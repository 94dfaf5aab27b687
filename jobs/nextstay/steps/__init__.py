"""The steps of a night, one module or folder each. A step reads tables, calls methods and writes tables."""
