"""`lcs inspect`."""

import sys

from ga.cli.options import Seed
from lcs.cli.options import AgentFile, AllowImport, EnvArguments, OtherEnv, open_agent, open_model


def command(
    file: AgentFile,
    seed: Seed = 0,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
) -> None:
    """Browse the rules, an episode and its payments."""
    subject = open_model(file) or open_agent(file, env, env_arg, allow_import)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ValueError("the browser needs a terminal; for a pipe, use lcs rules, explain or play")

    from lcs.tables.model import Model
    from lcs.tables.views import Scorecard
    from lcs.views.browser.app import RuleBrowser, browse

    if isinstance(subject, Model):
        rules = Scorecard(subject)
        RuleBrowser(rules, rules.preamble()[-1]).run()
    else:
        browse(subject, seed=seed)
