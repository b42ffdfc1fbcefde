"""`lcs watch`: its events are the learner's own, it changes nothing, and it fits a small screen."""

import asyncio
import io
import itertools
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from rich.console import Console
from typer.testing import CliRunner

import lcs
from lcs.cli import app
from lcs.journal import Phase
from lcs.population import accepts, living
from lcs.views.watch import Auction, Birth, Death, Update, Watcher
from lcs.views.watch.app import PacedWatcher, WatchApp, value_map

WOODS, WOODS101, STOCK = "envs:lcs/Woods1-v0", "envs:lcs/Woods101-v0", "envs:lcs/Inventory-v0"
GUARD = "if north = obstacle then never north"
AGENTS = {
    "default": (lcs.ClassifierSystem, WOODS, 2_000, {"population_size": 64, "guards": [GUARD]}),
    "memory": (lcs.ClassifierSystem, WOODS101, 700, {"memory": 2}),
    "ladder": (lcs.ClassifierSystem, STOCK, 14_000, {"replays": 4}),
    "scs": (lcs.SCS, WOODS101, 400, {"memory": 1, "ga_period": 50, "list_size": 3}),
    "zcs": (lcs.ZCS, WOODS, 400, {"guards": [GUARD]}),
    "xcs": (lcs.XCS, "CartPole-v1", 700, {"population_size": 60}),
}


def planned(name, **more):
    kind, env, steps, options = AGENTS[name]
    agent = kind(env, seed=3, **options | more)
    agent.plan(steps)
    return agent


def watched(agent, see=None):
    """Run the agent's plan. Return the events, unless they go to `see`."""
    events = []
    watcher = Watcher(agent.training, agent.env)
    watcher.see = see or events.append
    watcher.run()
    return events


def key(rule):
    return rule.condition.tobytes(), rule.offer.tobytes()


def population(learner):
    rules = learner.population
    return {
        s: (rules.conditions[s].tobytes(), learner.offers[rules.offers[s]].tobytes()) for s in living(rules)
    }


@pytest.mark.parametrize("name", AGENTS)
def test_a_watched_run_ends_as_an_unwatched_one_does_and_every_screen_fits(name):
    agent = planned(name)
    drawn = {}
    glances = itertools.count()

    class Photographer(PacedWatcher):
        def attends(self):
            return agent.steps < 900 or next(glances) % 101 == 0

        def see(self, event):
            super().see(event)
            kind = (type(event) if self.activity is Phase.LEARNING else self.activity, agent.steps > 300)
            if kind not in drawn:
                self.draw()
                console = Console(file=io.StringIO(), width=80, height=23)
                console.print(self.frame, crop=False)
                drawn[kind] = console.file.getvalue().splitlines()

    watcher = Photographer(agent.training, agent.env, 0, False)
    watcher.mode = "fast forward"
    watcher.run()
    unwatched = planned(name).resume()
    np.testing.assert_equal(agent.learner.arrays(), unwatched.learner.arrays())
    np.testing.assert_equal(agent.history.table(), unwatched.history.table())
    np.testing.assert_equal(agent.policy.bids, unwatched.policy.bids)
    assert all(len(rows) <= 23 and max(map(len, rows)) <= 80 for rows in drawn.values())
    for kind, starts in ((Auction, "▌Winner"), (Birth, "▌Born"), (Update, ("▌Updated", "▌Replayed"))):
        assert any(row.startswith(starts) for row in drawn[kind, True])
    if name == "ladder":
        assert "Tuning a ladder" in drawn[Phase.TUNING, True][1] and "Trial" in drawn[Phase.TRIAL, True][1]


@pytest.mark.parametrize("name", ["default", "scs", "zcs", "xcs"])
def test_the_births_and_deaths_add_up_to_the_population(name):
    agent = lcs.XCS(WOODS, seed=3, population_size=60) if name == "xcs" else planned(name)
    agent.plan(1_500 if name == "default" else 50)
    alive = Counter()
    deaths = []

    def see(event):
        if isinstance(event, Birth):
            alive[key(event.child)] += 1
        elif isinstance(event, Death):
            alive[key(event.rule)] -= 1
            deaths.append(event.cause)

    if name != "default":  # some start with random rules, which are not born
        agent.resume().plan(200)
        alive.update(population(agent.learner).values())
    watched(agent, see)
    assert len(deaths) > 5 and alive == Counter(population(agent.learner).values())


def test_the_default_agents_updates_share_the_td_error_and_add_up_to_its_bids():
    agent = planned("default", tax=0.0, keep_best=False)
    agent.plan(700)
    strengths = {}
    kinds = set()
    for event in watched(agent):
        if isinstance(event, Birth):
            strengths[key(event.child)] = event.strength
        elif isinstance(event, Update):
            for rule, before, after, reason in event.changes:
                assert before == strengths[key(rule)]
                assert reason == "masked" or event.td_error * (after - before) > 0
                strengths[key(rule)] = after
                kinds.add(reason or event.is_replay)
    learner = agent.learner
    for slot, genes in population(learner).items():
        expected = learner.bidding.bids[slot] / np.sqrt(learner.records.shares[slot])
        assert strengths[genes] == pytest.approx(expected, rel=1e-5)
    assert kinds == {False, True, "masked"}


def test_a_child_of_crossover_alone_has_only_its_parents_genes():
    events = watched(planned("default", crossover_rate=1.0, covering_rate=0.3, brood_size=1))
    crossed = [event for event in events if isinstance(event, Birth) and len(event.parents) == 2]
    assert len(crossed) > 3
    for event in crossed:
        assert (event.child.condition == [parent.condition for parent in event.parents]).any(axis=0).all()


@pytest.mark.parametrize("name", ["memory", "scs", "zcs", "xcs"])
def test_the_auction_shown_is_the_one_that_was_held(name):
    agent = planned(name, **({"exploration": 0.0} if name == "memory" else {}))
    learner = agent.learner
    checked = []

    def see(event):
        if not isinstance(event, Auction) or agent.steps % 3 or "seeks" in event.chance:
            return
        cycle = event.explain()
        if not len(cycle.matched):  # it has no thresholds yet
            return
        if name == "memory":
            assert cycle.pooled == pytest.approx(learner.brigade.bidding.totals, abs=0.01)
        elif name == "xcs":
            assert cycle.pooled == pytest.approx(learner.state.totals[0])
        if name != "scs":  # whose rules may match any of several messages
            assert accepts(cycle.policy.conditions, cycle.levels).all()
        checked.append(cycle.auctions[0].bidders[cycle.auctions[0].won])

    watched(agent, see)
    assert len(checked) > 20 and (name == "memory" or min(checked) > 0)


def test_zcs_pays_as_wilson_says():
    checked = 0
    for event in watched(planned("zcs", learning_rate=0.2, discount=0.5)):
        changes = event.changes if isinstance(event, Update) else []
        paid = [change for change in changes if change.reason == "pays bid"]
        income = [change.after - change.before for change in changes if change.reason == "is paid"]
        if paid and income:
            assert [change.after for change in paid] == pytest.approx(
                [0.8 * change.before for change in paid]
            )
            assert sum(income) == pytest.approx(0.5 * sum(change.before - change.after for change in paid))
            checked += 1
    assert checked > 100


def test_credit_falls_with_the_distance_from_the_food():
    agent = lcs.ClassifierSystem(WOODS, seed=0, keep_best=False, discount=0.7).learn(4_000)
    maze = agent.env.unwrapped
    rows = value_map(Watcher(agent.training, agent.env).policy(), maze, (0, 0), "@")[0].plain.split("\n")
    shades = {1: [], 2: []}
    for (row, column), distance in maze.shortest_paths().items():
        shades[distance].append(int(rows[row][3 * column + 2]))
    assert rows[0][0] == "@" and min(shades[1]) > max(shades[2])


def test_the_keys_step_skip_and_fast_forward():
    agent = planned("default")
    watcher = PacedWatcher(agent.training, agent.env, 0.25, True)

    async def until(condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.01)

    async def pause_at(kind, last):
        await until(lambda: watcher.mode == "paused" and watcher.frame.latest is not last)
        await until(lambda: isinstance(watcher.frame.latest, kind))
        return watcher.frame.latest

    async def use(learning):
        async with WatchApp(watcher, learning).run_test(size=(80, 24)) as pilot:
            first = await pause_at(Auction, None)
            await pilot.press("t", "right")
            second = await pause_at(Auction, first)
            assert agent.steps == 1
            await pilot.press("b")
            await pause_at(Birth, second)
            await pilot.press("f")
            await until(learning.done)
            await pilot.press("q")

    with ThreadPoolExecutor() as thread:
        try:
            asyncio.run(use(learning := thread.submit(watcher.run)))
        finally:
            watcher.is_stopped = True
    learning.result()
    np.testing.assert_equal(agent.learner.arrays(), planned("default").resume().learner.arrays())


def test_a_pipe_gets_the_events_as_text_and_the_agent_can_be_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = (
        CliRunner()
        .invoke(app, "watch lcs/Woods1-v0 --agent zcs --seed 1 --steps 60 --out a.lcs")
        .stdout.splitlines()
    )
    assert sum("Winner: " in line for line in lines) == 60
    assert all(
        any(word in line for line in lines)
        for word in ("Born (strength", "  parent", "Died", "pays bid", "→")
    )
    np.testing.assert_equal(lcs.load("a.lcs").policy.bids, lcs.ZCS(WOODS, seed=1).learn(60).policy.bids)
    assert "add --force" in str(CliRunner().invoke(app, "watch lcs/Woods1-v0 --out a.lcs").exception)
