"""`lcs watch`: its events are the learner's own, it changes nothing, and it fits a small screen."""

import asyncio
import io
import itertools

import numpy as np
import pytest
from rich.console import Console
from typer.testing import CliRunner

import lcs
from lcs.cli import app
from lcs.journal import Phase
from lcs.population import accepts, living
from lcs.views.watch.app import Frame, Watch, credit_map
from lcs.views.watch.events import Birth, Cycle, Death, Notice, Settlement, Stint
from lcs.views.watch.watcher import Watcher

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


class Viewer:
    def __init__(self, see=None, attends=lambda phase: True):
        self.events, self.attends = [], attends
        self.see = see or self.events.append

    def goes_on(self):
        return True


def planned(name, **more):
    kind, env, steps, options = AGENTS[name]
    agent = kind(env, seed=3, **options | more)
    agent.plan(steps)
    return agent, Watcher(agent.training, agent.env)


def key(member):
    return member.condition.tobytes(), member.offer.tobytes()


def population(learner):
    rules = learner.population
    return {
        s: (rules.conditions[s].tobytes(), learner.offers[rules.offers[s]].tobytes()) for s in living(rules)
    }


@pytest.mark.parametrize("name", AGENTS)
def test_a_watched_run_ends_as_an_unwatched_one_does_and_every_screen_fits(name):
    agent, watcher = planned(name)
    frame = Frame(watcher)
    drawn = {}
    glances = itertools.count()

    def see(event):
        frame.enter(event)
        kind = (event.phase if isinstance(event, Stint) else type(event), agent.steps > 300)
        if kind not in drawn:
            console = Console(file=io.StringIO(), width=80, height=23)
            console.print(frame.snapshot(), crop=False)
            drawn[kind] = console.file.getvalue().splitlines()

    watcher.run(Viewer(see, lambda phase: agent.steps < 900 or next(glances) % 101 == 0))
    unwatched = planned(name)[0].resume()
    np.testing.assert_equal(agent.learner.arrays(), unwatched.learner.arrays())
    np.testing.assert_equal(agent.history.table(), unwatched.history.table())
    np.testing.assert_equal(agent.policy.bids, unwatched.policy.bids)
    assert {Cycle, Settlement, Birth} <= {kind for kind, _ in drawn}
    assert all(len(rows) <= 23 and max(map(len, rows)) <= 80 for rows in drawn.values())
    for kind, word in ((Cycle, "▌Winner"), (Birth, "▌Born|▌Gained"), (Settlement, "▌Updated|▌Replayed")):
        assert any(row.startswith(tuple(word.split("|"))) for row in drawn[kind, True])
    if name == "ladder":
        assert "Tuning a ladder" in drawn[Phase.TUNING, True][1] and "Trial" in drawn[Phase.TRIAL, True][1]


@pytest.mark.parametrize("name", ["default", "scs", "zcs", "xcs"])
def test_the_births_and_deaths_add_up_to_the_population(name):
    agent, watcher = planned(name)
    watcher.run(viewer := Viewer())
    known, deaths = {}, 0
    for event in viewer.events:
        if isinstance(event, Notice):  # new thresholds rewrite the conditions
            known.clear()
        elif isinstance(event, Birth) and event.strength is not None:
            assert known.get(event.child.slot) is None
            known[event.child.slot] = key(event.child)
        elif isinstance(event, Death) and not event.copies_left:
            assert known.get(event.member.slot, key(event.member)) == key(event.member)
            known[event.member.slot], deaths = None, deaths + 1
    alive = population(agent.learner)
    assert deaths > 10 and known == {slot: alive.get(slot) for slot in known}
    assert name != "default" or set(alive) <= set(known)


def test_the_default_agents_settlements_share_the_balance_and_add_up_to_its_bids():
    agent, watcher = planned("default", tax=0.0, keep_best=False)
    agent.plan(700)
    watcher.run(viewer := Viewer())
    brigade, strengths, kinds = agent.learner.brigade, {}, set()
    for event in viewer.events:
        if isinstance(event, Birth):
            strengths[event.child.slot] = event.strength
        elif isinstance(event, Settlement) and len(event.after):
            slots = [event.member(entry).slot for entry in range(len(event.after))]
            assert event.before.tolist() == [strengths[slot] for slot in slots]
            assert (np.sign(event.amounts["balance"]) * (event.after - event.before) >= 0).all()
            strengths.update(zip(slots, event.after.tolist(), strict=True))
            kinds.add(event.kind)
    slots = living(brigade.population)
    expected = brigade.bidding.bids[slots] / np.sqrt(brigade.records.shares[slots])
    assert [strengths[slot] for slot in slots] == pytest.approx(expected, rel=1e-5)
    assert kinds == {"first", "replay", "masked"}
    firsts = [e.time for e in viewer.events if isinstance(e, Settlement) and e.kind == "first"]
    assert len(set(firsts)) > 0.95 * agent.steps and len(firsts) < 1.05 * agent.steps


def test_a_child_of_crossover_alone_has_only_its_parents_genes():
    _, watcher = planned("default", crossover_rate=1.0, covering_rate=0.3, brood_size=1)
    watcher.run(viewer := Viewer())
    crossed = [event for event in viewer.events if isinstance(event, Birth) and len(event.parents) == 2]
    assert len(crossed) > 3
    for event in crossed:
        assert (event.child.condition == [parent.condition for parent in event.parents]).any(axis=0).all()


@pytest.mark.parametrize("name", ["memory", "scs", "zcs", "xcs"])
def test_the_auction_shown_is_the_one_that_was_held(name):
    agent, watcher = planned(name, **({"exploration": 0.0} if name == "memory" else {}))
    learner, checked = agent.learner, []

    def see(event):
        if not isinstance(event, Cycle) or event.aside or agent.steps % 3:
            return
        decision = event.decision
        if name == "memory":
            assert decision.pooled == pytest.approx(learner.brigade.bidding.totals, abs=0.01)
        elif name == "xcs":
            assert decision.pooled == pytest.approx(learner.state.totals[0])
        if name != "scs":  # whose rules may match any of several messages
            assert accepts(decision.policy.conditions, decision.levels).all()
        checked.append(decision.auctions[0].bidders[decision.auctions[0].won])

    watcher.run(Viewer(see))
    assert len(checked) > 20 and (name == "memory" or min(checked) > 0)


def test_zcs_pays_as_wilson_says():
    _, watcher = planned("zcs", learning_rate=0.2, discount=0.5)
    watcher.run(viewer := Viewer())
    paid = [e for e in viewer.events if isinstance(e, Settlement) and {"is paid", "pays bid"} <= {*e.reasons}]
    assert len(paid) > 100
    for event in paid:
        changes, reasons = event.after - event.before, np.array(event.reasons)
        assert changes[reasons == "pays bid"] == pytest.approx(-0.2 * event.before[reasons == "pays bid"])
        assert changes[reasons == "is paid"].sum() == pytest.approx(
            -0.5 * changes[reasons == "pays bid"].sum()
        )


def test_credit_falls_with_the_distance_from_the_food():
    agent = lcs.ClassifierSystem(WOODS, seed=0, keep_best=False, discount=0.7).learn(4_000)
    maze = agent.env.unwrapped
    rows = credit_map(Watcher(agent.training, agent.env).policy(), maze, (0, 0), "@")[0].plain.split("\n")
    shades = {1: [], 2: []}
    for (row, column), distance in maze.shortest_paths().items():
        shades[distance].append(int(rows[row][3 * column + 2]))
    assert rows[0][0] == "@" and min(shades[1]) > max(shades[2])


def test_the_keys_step_skip_and_fast_forward():
    agent, watcher = planned("default")

    async def until(condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.01)

    async def use(app):
        async with app.run_test(size=(80, 24)) as pilot:
            for press, kind, steps in (("t", Cycle, 0), ("right", Cycle, 1), ("b", Birth, None)):
                last = app.pacer.frame if steps != 0 else None
                await pilot.press(press)
                await until(
                    lambda last=last, kind=kind: (
                        app.pacer.mode == "paused"
                        and app.pacer.frame not in (last, None)
                        and isinstance(app.pacer.frame.latest, kind)
                    )
                )
                assert steps in (None, agent.steps)
            await pilot.press("f")
            await until(lambda: agent.schedule.remaining == 0)
            await pilot.press("q")

    asyncio.run(use(screen := Watch(watcher, 0.25, True)))
    assert screen.failure is None
    np.testing.assert_equal(agent.learner.arrays(), planned("default")[0].resume().learner.arrays())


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
