"""What a sweep says of its progress: how much is done, and a line for each run that ends."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ga.support.progress import Status, watching
from lcs.sweep.grid import Run
from lcs.sweep.leg import Leg


@contextmanager
def progress_report(
    runs: Sequence[Run], finished: int, *, enabled: bool
) -> Iterator[Callable[[int, Leg], None]]:
    """Yield a function to call with each leg and its run's number."""
    if not enabled:
        yield lambda number, leg: None
        return
    total, done = len(runs), float(finished)
    shares: dict[int, float] = {}  # of the runs under way
    with watching(lambda: Status(done / total, f"{finished:,} of {total:,} runs")) as console:
        console.print(f"Runs: {total:,}" + (f", of which {finished:,} finished earlier" if finished else ""))

        def update(number: int, leg: Leg) -> None:
            nonlocal finished, done
            shares[number] = leg.steps / runs[number].combination.steps
            if leg.is_last:
                del shares[number]
                finished += 1
                outcome = f"return {leg.score.mean_return:.5g}" if leg.score else "failed"
                console.print(f"[{finished}/{total}] {runs[number]}: {outcome}", soft_wrap=True)
            done = finished + sum(shares.values())

        yield update
