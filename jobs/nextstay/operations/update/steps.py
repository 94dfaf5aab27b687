"""Which of the night's steps an update runs again."""

from nextstay.contracts import contract
from nextstay.night.graph import Graph, Step


def steps_to_rerun(graph: Graph) -> list[Step]:
    """Those that turn member histories into rows for each member, directly or through another such step.

    Any other step learns from many members at once, or writes something that is not a member's own. It waits for
    the night.
    """
    steps: list[Step] = []
    changed = {"member_histories"}
    for step in graph:
        is_per_member = step.writes and all(contract(table).key[:1] == ["member_id"] for table in step.writes)
        if is_per_member and changed.intersection(step.reads):
            steps.append(step)
            changed.update(step.writes)
    return steps
