"""The `emad` command's entry point: it sets up the process, runs a command, and prints any refusal.

Its commands import the library when they run, so that `--help` is quick.
"""

import atexit
import gc
import io
import logging
import sys

import typer

from emad.cli import batch, check, cohort, demo, evaluate, norms, report, train
from emad.cli.app import open_app
from emad.cli.options import with_option
from emad.core.errors import EmadError

app = typer.Typer(
    help="Alzheimer's reports in which every sentence leads to its evidence. Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # a rich traceback may show local variables, which hold patient data
)
app.command("app")(open_app)
for command in (report.report, batch.batch, check.check, demo.demo, norms.norms, train.train):
    app.command()(command)
app.add_typer(cohort.app, name="cohort")
app.add_typer(evaluate.app, name="evaluate")


def main() -> None:
    _print_any_character()
    # Python would otherwise search the libraries' objects for cycles, many times as they load and again at exit.
    gc.set_threshold(200_000)
    sys.setswitchinterval(0.0005)  # or a thread that returns from NumPy waits 5 ms for one that is importing
    atexit.register(gc.freeze)
    logging.getLogger("emad").addHandler(logging.StreamHandler())
    logging.getLogger("emad").setLevel(logging.INFO)
    try:
        app()
    except (EmadError, OSError) as error:
        message = with_option(str(error), error.code if isinstance(error, EmadError) else None)
        typer.secho(f"emad: {message}", fg="red", err=True)
        sys.exit(2)


def _print_any_character() -> None:
    """Windows gives redirected output a code page with no β or ε. What the encoding lacks is written as an escape."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
