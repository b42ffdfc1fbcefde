import asyncio
import dataclasses
import runpy
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import lcs
from lcs.views.browser.app import Browser
from lcs.views.table import Rules


def drive(agent, script):
    """Run `script(app, press)`, where `press` types keys, waits for their work, and returns the screen."""

    async def session():
        app = Browser(agent)
        async with app.run_test(size=(80, 24)) as pilot:

            async def press(*keys, click=None):
                await (pilot.click("#rules", offset=click) if click else pilot.press(*keys))
                while any(not worker.is_finished for worker in app.workers):
                    await pilot.pause(0.02)
                await pilot.pause()
                drawing = ElementTree.fromstring(app.export_screenshot())
                texts = drawing.iter("{http://www.w3.org/2000/svg}text")
                return " ".join(" ".join(text.text or "" for text in texts).split())

            await script(app, press)

    asyncio.run(session())


def listed(app):
    return app.rules.list.table.rules.ids.tolist()


def test_sorting_searching_and_ternary(balancer):
    async def script(app, press):
        assert "right if pole angle > 0.02" in await press()
        assert "by strength" in await press("s")
        assert listed(app) == [4, 2, 1, 0, 3]
        await press(click=(0, 0))
        await press("r")
        assert listed(app) == [4, 3, 2, 1, 0]
        assert "2 of 5 rules" in await press("/", *"gale", "enter")
        assert "left 110 1" in await press("t")
        assert "compared with a number" in await press("/", *"use>x")
        await press("escape")
        assert len(listed(app)) == 5

    drive(balancer(), script)


def test_opening_a_rule_leads_to_its_exceptions_and_defaults(balancer):
    async def script(app, press):
        screen = await press("enter")
        assert "Rule 1" in screen
        assert "Exceptions to it: 1 rule" in screen
        assert "Rule 0" in await press("tab", "enter")
        assert "5 rules by influence" in await press("escape")

    drive(balancer(), script)


def test_stepping_and_following_payments(walker):
    async def script(app, press):
        assert "Step 1 reward 0" in await press("e")
        assert "Step 2" in await press("right")
        assert app.episode.list.table.columns["pays"].tolist() == [20]
        assert app.episode.list.table.columns["receives"].tolist() == [30]
        assert "It pays 20 to the winners of step 1" in await press("enter")
        assert "It receives 1000 of the reward" in await press("tab", "enter")
        assert "Step 3 reward 1000" in await press("escape")
        assert "Step 1" in await press("a", "left")
        assert "terminated" in await press("space")
        assert "Step 1" in await press("n")
        assert "3 rules by influence" in await press("e")

    drive(walker(), script)


def test_the_end_of_a_long_episode_is_one_key_away(walker):
    async def script(app, press):
        await press()
        assert not hasattr(app.episode, "recording")  # nothing is played until the page is opened
        await press("e")
        assert len(app.episode.recording.played) == 2
        assert "Step 699 reward 1000" in await press("z")

    drive(walker(length=700), script)


def test_without_an_environment_the_rules_can_still_be_read(balancer):
    async def script(app, press):
        assert "Cannot play" in await press("e", "right", "z", "enter")
        assert "pole angle > 0.02" in await press("e")

    drive(balancer(), script)


def test_names_stay_text(awkward):
    async def script(app, press):
        for keys in ([], ["enter"], ["escape", "e"]):
            assert "[bold]x[/b]" in await press(*keys)
        assert "at step 1" in await press("enter")

    drive(awkward, script)


def test_fifty_thousand_rules_cost_only_those_on_the_screen(cartpole, monkeypatch):
    policy, made, make = cartpole.policy, [], Rules._rule
    ids = np.arange(50_000) % len(policy)
    arrays = {name: getattr(policy, name)[ids] for name in ("conditions", "offers", "bids", "weights")}
    statistics = {name: column[ids] for name, column in policy.statistics.items()}
    crowd = lcs.Agent(dataclasses.replace(policy, statistics=statistics, **arrays), cartpole.recipe)
    monkeypatch.setattr(Rules, "_rule", lambda rules, place: made.append(place) or make(rules, place))

    async def script(app, press):
        screen = await press("s", "end")
        assert app.rules.list.cursor == 49_999
        assert f"{listed(app)[-2]} " in screen
        assert "of 50,000 rules" in await press("/", *"left", "enter")
        assert "Exceptions to it" in await press("enter")
        assert "at step 2" in await press("escape", "e", "right", "enter")

    drive(crowd, script)
    assert len(made) < 2_000


def test_a_pipe_is_refused(run, balancer):
    with pytest.raises(SystemExit, match="needs a terminal"):
        run("inspect", balancer())


def test_the_picture_shows_the_browser_and_fetches_nothing(cartpole):
    picture = runpy.run_path(str(Path(__file__).parents[3] / "docs/make_pictures.py"))["picture"](cartpole)
    assert "auction" in "".join(ElementTree.fromstring(picture).itertext())
    assert "http" not in picture.replace('xmlns="http://www.w3.org/2000/svg"', "")
