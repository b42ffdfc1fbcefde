"""The `ga` command. Each subcommand has a module, and imports NumPy and numba only when it runs."""

from ga.cli.dejong import dejong
from ga.cli.minimize import minimize
from ga.cli.queens import queens
from ga.cli.tsp import tsp
from ga.support import terminal

app = terminal.application("Genetic algorithms: minimise a function, route a tour, place queens.")


app.command()(minimize)
app.command()(tsp)
app.command()(queens)
app.command()(dejong)


def main() -> None:
    terminal.run(app)
