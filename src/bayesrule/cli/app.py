"""The commands. Each imports the library only when it runs, which keeps --help quick."""

import contextlib
import gc
import signal
import sys

import typer

from bayesrule.cli.command import Command
from bayesrule.cli.console import reporting, say
from bayesrule.cli.decide import decide
from bayesrule.cli.drift import drift
from bayesrule.cli.evaluate import evaluate
from bayesrule.cli.fit import fit
from bayesrule.cli.inspect import inspect
from bayesrule.cli.query import query
from bayesrule.cli.sequential import sequential
from bayesrule.cli.startup import prepare_memory

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (inspect, evaluate, fit, decide, drift, sequential, query):
    app.command(cls=Command)(command)


@app.callback()
def overview() -> None:
    """From a table of cases and what each mistake costs to the best decision.

    The usual order is to inspect a table, evaluate a rule on it, fit and save that rule, decide
    new cases with it, and check later batches for drift.
    """


def run() -> None:
    with reporting():
        # On Windows Typer would expand a quoted pattern, and its files would fill the arguments.
        app(prog_name="bayesrule", windows_expand_args=False)


def main() -> None:
    prepare_memory()
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _stop)
    try:
        run()
    finally:
        gc.freeze()


def _stop(number: int, _: object) -> None:
    """Ends by way of an exception, so that drafts and temporary files are removed."""
    signal.signal(number, signal.SIG_IGN)  # a second one must not cut the cleaning short
    with contextlib.suppress(OSError):  # after a hang-up there is no terminal
        say(f"Stopped by {signal.Signals(number).name}.")
    sys.exit(128 + number)
