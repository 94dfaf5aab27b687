"""`python -m nextstay`, and the file that spark-submit runs."""

from nextstay.cli import main

main()
