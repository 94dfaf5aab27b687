from nextstay.warehouse.checks import add_up, count_offences, counting_queries


def check_tables(connection, tables):
    """The results of the schemas' checks on a connection's tables, all members at once."""
    return add_up(count_offences(connection, [query for table in tables for query in counting_queries(table)]))
