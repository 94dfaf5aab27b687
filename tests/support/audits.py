from nextstay.steps.audit import count_offences, counting_queries, judge


def check_tables(connection, tables):
    """The audit's verdicts on a connection's tables, all members at once."""
    return judge(count_offences(connection, [query for table in tables for query in counting_queries(table)]))
