"""Learning which operators, and which of their rates, are making better children.

`recipes` has a row for each child: its operator, its step scale and its crossover rate.
"""

import math

from ga.arrays import Floats
from ga.kernels.selection import roulette
from ga.support.compiled import kernel
from ga.support.rng import Rng, below, normal, uniform

OPERATOR, SCALE, RATE = range(3)
TRIALS, WINS, SHARE = range(3)
DECAY = 0.9  # of the credit, each generation
FLOOR = 0.05  # the least share, as a fraction of the largest


@kernel
def draw_recipes(credit: Floats, successes: Floats, recipes: Floats, rng: Rng) -> None:
    """Choose each child's operator by its share, and rates near ones that lately served that operator.

    `successes` is (operators, generations remembered, 3), laid out like a recipe.
    """
    for child in range(len(recipes)):
        operator = roulette(credit[SHARE], rng)
        model = successes[operator, below(rng, successes.shape[1])]
        scale = 0.0
        while scale <= 0.0:  # Cauchy, whose long tail keeps trying large steps
            scale = abs(model[SCALE]) + 0.1 * math.tan(math.pi * (uniform(rng) - 0.5))
        recipes[child, OPERATOR] = operator
        recipes[child, SCALE] = min(scale, 1.0)
        recipes[child, RATE] = min(max(model[RATE] + 0.1 * normal(rng), 0.0), 1.0)


@kernel
def remember_rates(recipes: Floats, gains: Floats, successes: Floats) -> None:
    """Replace each operator's oldest memory with the mean rates of its children, weighted by gain."""
    for operator in range(len(successes)):
        total = scales = squares = rates = 0.0
        for child in range(len(gains)):
            if recipes[child, OPERATOR] == operator:
                gain, scale = gains[child], recipes[child, SCALE]
                total, rates = total + gain, rates + gain * recipes[child, RATE]
                scales, squares = scales + gain * scale, squares + gain * scale * scale
        if scales > 0.0:
            memory = successes[operator]
            for age in range(len(memory) - 1, 0, -1):
                memory[age, SCALE], memory[age, RATE] = memory[age - 1, SCALE], memory[age - 1, RATE]
            # The Lehmer mean leans to large steps, against the bias of success towards small ones.
            memory[0, SCALE], memory[0, RATE] = squares / scales, rates / total


@kernel
def share_out(operators: Floats, gains: Floats, credit: Floats) -> None:
    """Give each operator a share by the square of its recent rate of success. If none succeeds, all share.

    `credit` is (3, operators). `operators` names the one that made each child.
    """
    for operator in range(credit.shape[1]):
        credit[TRIALS, operator] *= DECAY
        credit[WINS, operator] *= DECAY
    for child in range(len(gains)):
        credit[TRIALS, int(operators[child])] += 1.0
        credit[WINS, int(operators[child])] += gains[child] > 0.0
    top = 0.0
    for operator in range(credit.shape[1]):
        top = max(top, credit[WINS, operator] / (credit[TRIALS, operator] + 1.0))
    for operator in range(credit.shape[1]):
        payoff = credit[WINS, operator] / (credit[TRIALS, operator] + 1.0) / top if top > 1e-3 else 1.0
        credit[SHARE, operator] = max(payoff * payoff, FLOOR)
