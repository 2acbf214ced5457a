"""A beam search for rules, which makes the best rules of one length longer by one condition."""

from collections.abc import Callable, Mapping

Indices = tuple[int, ...]  # A rule, as the sorted indices of its conditions.


def beam_search(
    additions: Callable[[Indices], Mapping[int, float]],
    max_length: int,
    width: int,
    tie_break: Callable[[Indices], Indices] = lambda rule: (),
) -> list[list[Indices]]:
    """The rules that were scored at each length, best first. The first `width` are extended.

    `additions(rule)` gives the conditions that are worth adding to a rule, each with the score of
    the longer rule. Among equal scores, the lower `tie_break` wins, and then the earlier find.
    """
    by_length: list[list[Indices]] = []
    beam: list[Indices] = [()]
    for _ in range(max_length):
        scores = {
            extended(parent, condition): score
            for parent in beam
            for condition, score in additions(parent).items()
        }
        by_length.append(sorted(scores, key=lambda rule: (-scores[rule], tie_break(rule))))
        beam = by_length[-1][:width]
    return by_length


def extended(rule: Indices, condition: int) -> Indices:
    return tuple(sorted((*rule, condition)))
