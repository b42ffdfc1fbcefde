"""`compact`: the search, and the test of its result on episodes that it never played."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Never

import numpy as np

from ga.support.checks import check_integer, check_names, check_number
from ga.support.progress import reporting
from lcs.analysis.compaction.arena import FINISHED, LENGTH, RETURN, Arena, Witness
from lcs.analysis.compaction.hierarchy import Hierarchy
from lcs.analysis.compaction.lessons import capacity
from lcs.analysis.compaction.report import Report
from lcs.analysis.compaction.search import Search, race_episodes
from lcs.arrays import Floats
from lcs.detectors.features import MAX_THRESHOLDS
from lcs.policy import Policy
from lcs.training.environment import Env
from lcs.training.evaluation import Evaluation

MOST_RULES = 2_000
_OPTIONS = ("env", "max_rules", "target", "steps", "episodes", "seed", "progress_bar")


def compact(
    teacher: Policy,
    env: Env,
    cap: int,
    /,
    *,
    max_rules: int = 500,
    target: float | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int | None = 0,
    progress_bar: bool = False,
    **unknown: Never,
) -> tuple[Policy, Report]:
    """Find a few exceptions above one default that play as well as the teacher, an agent's policy.

    Parameters
    ----------
    cap
        Where an episode is cut off.
    max_rules
        The most rules that the result may have, the default included.
    target
        The mean return to reach. Default: about the agent's own.
    steps
        The most that the search may take in the environment. Default: 1 to 3 million, by the length of
        an episode, or a hundred episodes if that is more. It usually stops far sooner, but triples
        the default for a large hierarchy that is just short.
    episodes
        How many new episodes the report is made on. Default: 128, more if short and fewer if very long.
    seed
        Fixes the result. None draws one.
    """
    check_names("option", unknown, _OPTIONS)
    check_integer("max_rules", max_rules, 1, MOST_RULES)
    for name, value, least in (("steps", steps, 1), ("episodes", episodes, 1), ("seed", seed, 0)):
        if value is not None:
            check_integer(name, value, least, 10**7 if name == "episodes" else np.inf)
    if target is not None:
        check_number("target", target)
    teacher, rng = _with_ranges(teacher), np.random.default_rng(seed)
    with _progress(progress_bar) as show:
        first_seed = int(rng.integers(1 << 30, 1 << 31))
        search = Search(teacher, Arena(env, cap, first_seed, show), rng, steps, target)
        hierarchy = search.run(max_rules)
        unseen = range(-(episodes or race_episodes(search.length, None)), 0)
        arena = Arena(env, cap, first_seed, lambda _: None)
        before, (policy, after) = arena.play(teacher, unseen), _test(hierarchy, teacher, arena, unseen)
    report = Report(
        rules_before=len(teacher),
        rules_after=len(policy),
        before=_evaluation(before),
        after=_evaluation(after),
        kept=search.goal.is_kept(before, after)
        if target is None
        else bool(after[:, RETURN].mean() >= target),
        length_counts=bool(search.goal.haste),
        target=target,
    )
    return policy, report


def _with_ranges(policy: Policy) -> Policy:
    """Let conditions take ranges of the discrete features that are plain numbers, such as a sum of cards."""
    features = tuple(
        replace(feature, ordered=True)
        if feature.thresholds is None and not feature.value_names and 2 < feature.size <= MAX_THRESHOLDS
        else feature
        for feature in policy.detectors.features
    )
    detectors = replace(policy.detectors, features=features)
    return policy if detectors == policy.detectors else replace(policy, detectors=detectors)


def _test(hierarchy: Hierarchy, teacher: Policy, arena: Arena, episodes: range) -> tuple[Policy, Floats]:
    """Play the episodes. Return the policy, now with how often each rule decides, and the outcomes."""
    policy = hierarchy.policy(teacher)
    witness = Witness(arena.env, policy, capacity(teacher))
    outcomes = arena.play(policy, episodes, witness)
    messages, forbidden, _ = witness.visits()
    regrets = np.where(np.repeat(forbidden, 1 << teacher.memory, axis=1), np.inf, 0.0).T.copy()
    deciders = hierarchy.deciders(teacher.bidders.fields, messages, regrets)[0]
    use = np.bincount(deciders, minlength=len(hierarchy))[: len(hierarchy)] / len(deciders)
    return hierarchy.policy(teacher, use), outcomes


def _evaluation(outcomes: Floats) -> Evaluation:
    capped = int(np.count_nonzero(outcomes[:, FINISHED] == 0))
    return Evaluation(outcomes[:, RETURN].copy(), outcomes[:, LENGTH].astype(np.int64), capped)


@contextmanager
def _progress(enabled: bool) -> Iterator[Callable[[float], None]]:
    """Yield the function that takes the share of the budget that is spent."""
    with reporting(enabled=enabled) as report:
        yield lambda share: report(share, "compacting")
