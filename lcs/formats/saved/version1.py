"""Reading format 1, which release 0.1.0 wrote, as if it were format 2.

There, an action was a row of a table of all the combinations. An offer was that row's number times
2 ** memory, plus the internal message, or -1 for any. Every file held its learner's arrays.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ga.support.archive import Archive
from ga.support.checks import check_integer
from lcs.arrays import Floats, Genes, Ints, check_within
from lcs.auction import whole_actions
from lcs.detectors.detection import Detectors
from lcs.detectors.layout import Layout, default_name
from lcs.effectors import UNNAMED, Effector, Effectors
from lcs.formats.saved.learning import NO_ACTION
from lcs.formats.saved.policies import Amended, Arrays, from_json, write_policy
from lcs.message_list import MAX_MEMORY, Interface, Register
from lcs.policy import Policy, Pooling
from lcs.population import MAX_RULES, information_of
from lcs.training.state import HORIZON

_LEAST_CAP = 100_000  # on an episode of a task without a time limit
_FINDINGS = {  # by kind: an array of the learner's, and the names of its entries
    "ClassifierSystem": ("gauges", (None, None, None, "discount")),
    "SCS": ("gauge", ("reward_lift", "largest_reward")),
    "ZCS": ("gauge", ("reward_lift", "largest_reward")),
    "XCS": ("payoffs", ("lowest_payoff", "highest_payoff", "was_paid", "is_chained")),
}


def migrate(archive: Archive, with_learner: bool) -> Archive:
    old = archive.header
    arrays = Arrays()
    policy = _policy(archive, old["policy"], "policy")
    header = {
        "recipe": old["recipe"],
        "history": {"horizon": 0} | old["history"],
        "policies": {"policy": write_policy(policy, "policy", arrays)},
        "learning": None,
        "checkpoint": None,
    }
    if _is_endless(archive):
        header["history"] |= {"longest": 0, "horizon": HORIZON}
    if with_learner and old["learning"] is not None:
        _add_learning(archive, policy, header, arrays)
    return Amended(archive, header, arrays)


def _is_endless(archive: Archive) -> bool:
    """Tell a task that never ended. Its "episodes" were the spells of training, which grew ever longer."""
    longest = archive.header["history"]["longest"]
    learning = archive.header["learning"]
    if learning is None:
        return bool(longest >= _LEAST_CAP)
    if longest <= 5 * HORIZON or (learning["champion"] and learning["champion"]["returns"]):
        return False
    lengths = archive.array("history", np.float64, (None, 3))[:, 2]
    ended = archive.array("learner.experience.terminal", np.uint8, (None,)).any()
    grew = longest >= _LEAST_CAP or np.count_nonzero(lengths == longest) == 1
    return bool(grew and not ended and len(lengths) <= learning["schedule"]["stints"])


def _interface(record: dict[str, Any]) -> Interface:
    check_integer("memory", record["memory"], 0, MAX_MEMORY)
    registers = (Register(record["memory"]),) if record["memory"] else ()
    return Interface(from_json(Detectors, record["detectors"]), _effectors(record["effectors"]), registers)


def _effectors(record: dict[str, Any]) -> Effectors:
    table = np.array(record["table"], record["dtype"])
    names = tuple(record["names"])
    layout = Layout(table.shape[1:])
    is_real = table.dtype.kind == "f"
    parts = tuple(
        Effector(
            name=UNNAMED if layout.size == 1 else default_name(path, UNNAMED),
            values=tuple(float(str(value)) if is_real else int(value) for value in np.unique(column)),
            continuous=is_real,
        )
        for path, column in zip(layout.paths(), table.reshape(len(table), -1).T, strict=True)
    )
    if len(parts) > 1:
        return Effectors(parts, layout, (table.dtype.name,), names)
    is_named = names != tuple(f"{UNNAMED} {parts[0].label(setting)}" for setting in range(len(table)))
    return Effectors((replace(parts[0], names=names if is_named else ()),), layout, (table.dtype.name,))


def _offers(interface: Interface, offers: Ints) -> Genes:
    offered: Genes = np.vstack([whole_actions(interface.sizes), interface.any_action])
    check_within("offers", offers, -1, len(offered) - 1)
    return offered[offers]


def _policy(archive: Archive, record: dict[str, Any], prefix: str) -> Policy:
    interface = _interface(record)
    names = list(map(str, record["statistics"]))
    bids, weights, *statistics = archive.array(f"{prefix}.numbers", np.float64, (2 + len(names), None))
    return Policy(
        interface=interface,
        pooling=Pooling[record["pooling"]],
        conditions=archive.array(f"{prefix}.conditions", np.uint32, (None, None)),
        offers=_offers(interface, archive.array(f"{prefix}.offers", np.int64, (None,))),
        bids=bids,
        weights=weights,
        statistics=dict(zip(names, statistics, strict=True)),
    )


def _add_learning(archive: Archive, policy: Policy, header: dict[str, Any], arrays: Arrays) -> None:
    old = archive.header["learning"]
    policies = header["policies"]
    best = old["champion"]
    latest = policy
    if best and best["policy"]:
        policies["champion"] = write_policy(_policy(archive, best["policy"], "champion"), "champion", arrays)
    elif best:
        latest = _population(
            archive, replace(policy.interface, detectors=from_json(Detectors, old["detectors"]))
        )
        policies["latest"] = write_policy(latest, "latest", arrays)
    parameters = {name: value for name, value in old["parameters"].items() if value is not None}
    if old["kind"] == "ClassifierSystem":  # each offer had room for 128 rules, whatever the size
        parameters["population_size"] = max(parameters["population_size"], len(latest))
    count = int(_learner(archive, "experience.clock", np.int64, 3)[0])
    array_name, names = _FINDINGS[old["kind"]]
    numbers = _learner(archive, array_name, np.float64, len(names)).tolist()
    header["learning"] = old | {
        "parameters": parameters,
        "may_remember": False,
        "first_rules": old.get("first_rules"),
        "findings": {name: n for name, n in zip(names, numbers, strict=True) if name and n}
        | {"cycles": count},
        "rules": "policy" if latest is policy else "latest",
        "champion": best and best | {"rules": "champion" if best["policy"] else "policy"},
    }
    header["checkpoint"] = {"steps": _steps(archive, latest.interface, count, arrays), "mark": None}


def _learner(archive: Archive, name: str, dtype: Any, rows: int | None, *width: int) -> Any:
    """Read one of the learner's arrays, and put back the rows of zeros that were left off its end."""
    saved = archive.array(f"learner.{name}", dtype, (None, *width))
    return np.pad(saved[:rows], [(0, max(0, (rows or 0) - len(saved))), *[(0, 0)] * len(width)])


def _population(archive: Archive, interface: Interface) -> Policy:
    """Freeze the rules in training, which a file left in the learner's arrays while a champion acted."""
    old = archive.header["learning"]
    alive = _learner(archive, "population.alive", np.uint64, None)[: MAX_RULES // 64 + 1]
    slots = np.flatnonzero(np.unpackbits(alive.view(np.uint8), bitorder="little"))
    rows = 64 * len(alive)

    def column(name: str, dtype: Any = np.float64) -> Floats:
        return np.array(_learner(archive, name, dtype, rows)[slots], np.float64)

    conditions = _learner(archive, "population.conditions", np.uint32, rows, len(interface.fields))[slots]
    bits = information_of(interface.fields, conditions)
    given = old["parameters"]
    weights = np.ones(len(slots))
    more = {"copies": np.ones(len(slots))}
    if old["kind"] == "ClassifierSystem":
        bids = column("mean_bids", np.float32)
        more = {}
        strengths = bids / (1 + bits) ** given["specificity_power"]
    elif old["kind"] == "XCS":
        bids = strengths = column("estimates.prediction")
        more = {name: column(f"estimates.{name}") for name in ("error", "fitness")}
        more |= {name: column(f"estimates.{name}", np.float32) for name in ("experience", "niche_size")}
        weights = more["fitness"]
        more["copies"] = column("estimates.numerosity", np.float32)
    else:
        bids = strengths = column("strengths")
        if old["kind"] == "SCS":
            base = given["base_weight"] if given["bid"] == "specific" else 1
            most = max(1.0, np.log2([field.size for field in interface.fields]).sum())
            bids = strengths * given["bid_ratio"] * (base + (1 - base) * bits / most)
    pooling = {"SCS": Pooling.BEST, "XCS": Pooling.MEAN}.get(old["kind"], Pooling.SUM)
    offers = _offers(interface, _learner(archive, "population.offers", np.int64, rows)[slots])
    return Policy.of(interface, pooling, conditions, offers, bids, weights, strength=strengths, **more)


def _steps(archive: Archive, interface: Interface, count: int, arrays: Arrays) -> dict[str, Any]:
    old = archive.header["learning"]
    fields = len(interface.fields)
    actions = interface.effectors.combinations
    measured = len(interface.detectors.measured)
    if old["kind"] == "ClassifierSystem":
        wanted = (
            2 * (old["parameters"]["replay_span"] or (2048 if interface.memory and not measured else 1 << 17))
            - 1
        )
    else:
        wanted = 1 << 15 if measured else 4
    ring = 1 << (min(wanted, (1 << 23) // (fields + actions // 4)).bit_length() - 1)
    rows = min(count, ring)
    offers = _learner(archive, "experience.offers", np.int64, rows)
    forbidden = _learner(archive, "experience.forbidden", np.uint8, rows, actions)
    terminal = _learner(archive, "experience.terminal", np.uint8, rows)
    arrays["steps.readings"] = _learner(archive, "experience.readings", np.float64, rows, measured)
    arrays["steps.messages"] = _learner(archive, "experience.messages", np.uint16, rows, fields)
    arrays["steps.rewards"] = _learner(archive, "experience.rewards", np.float64, rows)
    arrays["steps.forbidden"] = np.repeat(forbidden, 1 << interface.memory, axis=1)
    arrays["steps.settings"] = _offers(interface, np.arange(actions << interface.memory)).astype(np.uint16)[
        offers
    ]
    arrays["steps.endings"] = np.where(offers < 0, NO_ACTION, terminal).astype(np.uint8)
    return {"oldest": (count - rows) % ring, "auctions": [0] * len(interface.outputs)}
