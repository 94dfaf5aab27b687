"""For analysts: SQL over the published tables, the report, and the reference pages."""
