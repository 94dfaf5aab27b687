"""Limited profiles (thesis, chapter 5, module 3): choosing one of each stay's possible events.

The choice maximises the sum of similarities over all pairs of a member's stays, which is NP-hard. A greedy solution,
which needs no table of pairs, is the starting point for a branch and bound with a budget of nodes.
"""

import numpy as np
from numba import njit
from numba.extending import register_jitable

from nextstay.methods.events.similarity import Similarity
from nextstay.methods.models.data import Bools, Floats, Ints

# Sums that differ by less than this for each stay are a tie: the vectors have single precision.
TIE = 1e-5
MAX_SWEEPS = 10
# The search needs the similarity of every pair of a member's open options. With more, the greedy choice stands.
MAX_SEARCHED_OPTIONS = 400


def choose_events(
    member_starts: Ints, starts: Ints, possible: Ints, similarity: Similarity, venue: Ints, node_budget: int
) -> tuple[Ints, Bools]:
    """Each stay's event, and whether its member's choice is proven best.

    Member ``m`` owns the stays ``member_starts[m]:member_starts[m + 1]``, and stay ``s`` has the possible events
    ``possible[starts[s]:starts[s + 1]]``, at least one. Ties go to the lower ``venue``, then the lower event.
    """
    by_preference = np.argsort(venue, kind="stable")
    preference = np.argsort(by_preference).astype(np.int32)
    options, pick, is_exact = preference[possible], starts[:-1].copy(), np.ones(len(starts) - 1, bool)
    vectors = similarity.vectors[by_preference]
    _choose(member_starts, starts, options, vectors, similarity.signs, node_budget, pick, is_exact)
    return by_preference[options[pick]], is_exact


@njit(cache=True, nogil=True)
def _choose(
    member_starts: Ints,
    starts: Ints,
    options: Ints,
    vectors: Floats,
    signs: Floats,
    node_budget: int,
    pick: Ints,
    is_exact: Bools,
) -> None:
    """Runs the greedy step and the search for each member. The arguments are those of ``choose_events``.

    ``options`` are the possible events, numbered by preference, and are sorted in place. ``vectors`` is events ×
    dimensions, and the similarity of two events is ``(vectors[a] * signs) @ vectors[b]`` (equation 5.2). It sets each
    stay's ``pick``, a position in ``options``, and ``is_exact``.
    """
    for stay in range(len(starts) - 1):
        _sort(options[starts[stay] : starts[stay + 1]])
    for member in range(len(member_starts) - 1):
        first, end = member_starts[member], member_starts[member + 1]
        if end - first > 1 and starts[end] - starts[first] > end - first:
            own_starts, own_pick = starts[first : end + 1], pick[first:end]
            _greedy(own_starts, options, vectors, signs, own_pick)
            is_exact[first:end].fill(_search(own_starts, options, vectors, signs, node_budget, own_pick))


@register_jitable
def _sort(values: Ints) -> None:
    """Sorts in place by Shell's method. The arrays are short, and Numba's own sort allocates memory at each call."""
    for gap in (701, 132, 23, 4, 1):
        for place in range(gap, len(values)):
            value, hole = values[place], place
            while hole >= gap and values[hole - gap] > value:
                values[hole] = values[hole - gap]
                hole -= gap
            values[hole] = value


@register_jitable(fastmath=True)
def _greedy(starts: Ints, options: Ints, vectors: Floats, signs: Floats, pick: Ints) -> None:
    """Sets ``pick``, one position in ``options`` per stay, by coordinate ascent.

    Each stay in turn takes the event that is most similar to the other stays' events. A stay that has not had its turn
    yet counts as the mean of its possible events.
    """
    count, width = len(pick), vectors.shape[1]
    held, total, others = np.zeros((count, width), np.float32), np.zeros(width), np.zeros(width, np.float32)
    for stay in range(count):
        own, share = held[stay], np.float32(1 / (starts[stay + 1] - starts[stay]))
        for option in range(starts[stay], starts[stay + 1]):
            event = np.uint32(options[option])
            for k in range(width):
                own[k] += share * vectors[event, k]
        for k in range(width):
            total[k] += own[k]
    settled = 0  # Stays in a row that have kept their event. Once that is all but one, none would change again.
    for turn in range(MAX_SWEEPS * count):
        stay = turn % count
        own = held[stay]
        for k in range(width):
            others[k] = (total[k] - own[k]) * signs[k]
        best, best_gain = 0, np.float32(0)
        for option in range(starts[stay], starts[stay + 1]):
            event, gain = np.uint32(options[option]), np.float32(0)
            for k in range(width):
                gain += others[k] * vectors[event, k]
            if option == starts[stay] or gain > best_gain + TIE * count:
                best, best_gain = option, gain
        settled = settled + 1 if turn >= count and best == pick[stay] else 0
        if settled == count - 1:
            return
        if not settled:
            pick[stay], chosen = best, vectors[options[best]]
            for k in range(width):
                total[k] += chosen[k] - own[k]
                own[k] = chosen[k]


@register_jitable(fastmath={"reassoc", "contract"})
def _search(starts: Ints, options: Ints, vectors: Floats, signs: Floats, node_budget: int, pick: Ints) -> bool:
    """Improves ``pick`` by branch and bound, and returns whether the search was complete.

    Stays with only one possible event are fixed. Each of the others is a level of the search.
    """
    open_stays, edges, depth = np.empty(len(pick), np.int64), np.zeros(len(pick) + 1, np.int64), 0
    for stay in range(len(pick)):
        if starts[stay + 1] - starts[stay] > 1:
            open_stays[depth], edges[depth + 1] = stay, edges[depth] + starts[stay + 1] - starts[stay]
            depth += 1
    open_stays, edges = open_stays[:depth], edges[: depth + 1]
    if len(open_stays) == 1:
        return True  # The greedy step has tried everything.
    if edges[-1] > MAX_SEARCHED_OPTIONS:
        return False

    settled, choice = np.zeros(len(signs), np.float32), np.empty(depth, np.int64)
    count = edges[-1]
    plain, signed = np.empty((count, len(signs)), np.float32), np.empty((count, len(signs)), np.float32)
    gain, pairs = np.empty(count, np.float32), np.empty((count, count), np.float32)
    for stay in range(len(pick)):
        if starts[stay + 1] - starts[stay] == 1:
            for k in range(len(signs)):
                settled[k] += vectors[options[starts[stay]], k]
    for level in range(depth):
        stay = int(open_stays[level])
        choice[level] = edges[level] + pick[stay] - starts[stay]
        for option in range(edges[level], edges[level + 1]):
            vector, total = vectors[options[starts[stay] + option - edges[level]]], np.float32(0)
            for k in range(len(signs)):
                plain[option, k], signed[option, k] = vector[k], vector[k] * signs[k]
                total += vector[k] * signs[k] * settled[k]
            gain[option] = total
    np.dot(signed, plain.T, pairs)

    is_complete = _branch_and_bound(edges, gain, pairs, node_budget, TIE * len(pick), choice)
    for level in range(depth):
        stay = int(open_stays[level])
        pick[stay] = starts[stay] + choice[level] - edges[level]
    return is_complete


@register_jitable
def _branch_and_bound(edges: Ints, gain: Floats, pairs: Floats, node_budget: int, tie: float, choice: Ints) -> bool:
    """Chooses one option c_l per level l, and returns whether it finished within ``node_budget``. It maximises

        Σ_l gain[c_l] + Σ_{k < l} pairs[c_k, c_l]

    Level l has the options ``edges[l]:edges[l + 1]``, and ``pairs`` is a symmetric matrix of options × options.
    ``choice`` holds the starting solution, and receives the best one found. Options are tried in order of preference,
    so the first of several equal solutions is kept.
    """
    depth = len(choice)
    best = 0.0
    lookahead = np.zeros(len(gain))  # An upper bound on what an option's pairs with the later levels can add.
    heaviest = np.empty(len(gain), np.float32)
    for level in range(depth):
        best += gain[choice[level]]
        for earlier in range(level):
            best += pairs[choice[earlier], choice[level]]
        heaviest.fill(-np.inf)
        for other in range(edges[level], edges[level + 1]):
            likeness = pairs[other]
            for option in range(edges[level]):
                heaviest[option] = likeness[option] if likeness[option] > heaviest[option] else heaviest[option]
        for option in range(edges[level]):
            lookahead[option] += heaviest[option]
    to_beat = best - tie

    # Per level: what each option adds to the options taken above it, plus that upper bound.
    gains = np.empty((depth + 1, len(gain)))
    for option in range(len(gain)):
        gains[0, option] = gain[option] + lookahead[option]
    ceiling = np.full(depth + 1, np.inf)  # Per level: the most that the levels after it can add to any of its options.
    ends = edges.astype(np.uint64)  # Unsigned, which indexes faster.
    value, path = np.zeros(depth + 1), np.zeros(depth, np.int64)
    level, nodes = 0, 0
    while level >= 0:
        option = path[level]
        if option < edges[level + 1]:
            nodes += 1
            if nodes > node_budget:
                return False
            value[level + 1] = bound = value[level] + gains[level, option] - lookahead[option]
            # Most options fail against a looser bound that is known already.
            if value[level] + gains[level, option] + ceiling[level] <= to_beat:
                bound = -np.inf
            else:
                next_most = 0.0
                for later in range(depth - 1, level, -1):
                    next_most = -np.inf
                    for other in range(ends[later], ends[later + 1]):
                        added = gains[level + 1, other] = gains[level, other] + pairs[option, other]
                        next_most = added if added > next_most else next_most
                    bound += next_most
                ceiling[level + 1] = bound - value[level + 1] - next_most
            if bound > to_beat and level + 1 < depth:
                level += 1
                path[level] = edges[level]
                continue
            if bound > to_beat:
                to_beat = bound + tie
                for taken in range(depth):
                    choice[taken] = path[taken]
        else:
            level -= 1
        if level >= 0:
            path[level] += 1
    return True
