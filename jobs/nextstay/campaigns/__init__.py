"""From a marketer's campaign file to a list that is safe to send. DuckDB over the published run, with no JVM."""
