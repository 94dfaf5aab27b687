"""What the DAGs share. Airflow imports it whenever it parses them, so anything heavy is imported inside a task."""
