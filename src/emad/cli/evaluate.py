"""`emad evaluate`: the paper's tables, and the product's own figures."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import emad
from emad.cli.options import Model

if TYPE_CHECKING:
    from emad.evaluation.result_table import Table

app = typer.Typer(help="Measure a model, and print the figures as Markdown tables.", no_args_is_help=True)
Data = Annotated[Path, typer.Option(envvar="EMAD_TEST_DATA", help="The data folder that docs/training.md describes.")]


@app.command()
def paper(
    run: Annotated[Path, typer.Argument(help="A folder that `emad train` wrote. The tables go to its tables/.")],
    only: Annotated[
        list[str] | None,
        typer.Option(help="One of diagnosis, drafts, likeness (text metrics), grounding, staging, carry-over."),
    ] = None,
    ablations: Annotated[bool, typer.Option(help="Also train the other folds, and the ablations.")] = True,
    cases: Annotated[int, typer.Option(min=2, help="Simulated cases of each kind, for drafts.")] = 1000,
    judge: Annotated[str | None, typer.Option(help="The NLI model for entailment, in place of MiniLM2.")] = None,
    encoder: Annotated[str | None, typer.Option(help="The model for BERTScore, in place of roberta-base.")] = None,
    labelled: Annotated[list[Path] | None, typer.Option(exists=True, help="Letters to train grounding on.")] = None,
    prose: Annotated[Path | None, typer.Option(exists=True, help="Other letters, to test grounding on.")] = None,
) -> None:
    """The paper's tables, with baselines, ablations and intervals. May download the judge and the encoder."""
    tables = emad.evaluate(
        run, only or (), ablations=ablations, cases=cases, judge=judge, encoder=encoder, labelled=labelled, prose=prose
    )
    show(tables)


@app.command()
def seeds(
    runs: Annotated[list[Path], typer.Argument(help="Evaluated runs that differ in `emad train --seed` alone.")],
) -> None:
    """The paper's tables over several seeds: each figure's mean and standard deviation."""
    from emad.evaluation.paper.evaluate import across_seeds

    show(across_seeds(runs))


@app.command()
def anatomy(
    data: Data,
    model: Model = None,
    only: Annotated[
        list[str] | None,
        typer.Option(help="One of accuracy, cortex, repeatability, healthy, degraded, robustness, atrophy, wording."),
    ] = None,
) -> None:
    """The segmenter against real labels, on healthy people, on degraded scans, and on known atrophy."""
    from emad.evaluation.anatomy.evaluate import evaluate_anatomy

    show(evaluate_anatomy(data, model, only or ()))


@app.command()
def staging(data: Data, model: Model = None) -> None:
    """The stages given to real people who have a screening test and no CDR."""
    from emad.evaluation.clinical.staging import brainlat_tables

    show(brainlat_tables(data, model))


@app.command()
def trends(data: Data) -> None:
    """How the MMSE's trend is rated in real people with four visits or more."""
    from emad.evaluation.clinical.trends import paquid_table

    show([paquid_table(data)])


@app.command()
def reports(
    data: Data,
    model: Model = None,
    cases: Annotated[int, typer.Option(min=1, help="Real unseen rows first, then simulated cases.")] = 1000,
    save: Annotated[Path | None, typer.Option(help="Also write each report, as JSON lines.")] = None,
) -> None:
    """How much of the released reports the decoder wrote, on cases unseen by the shipped model."""
    from emad.evaluation.clinical.released_reports import evaluate_reports

    show([evaluate_reports(data, model, cases, save)])


@app.command()
def networks(data: Data, model: Model = None) -> None:
    """How many reports change when each network is removed in turn."""
    from emad.evaluation.clinical.released_reports import evaluate_networks

    show([evaluate_networks(data, model)])


@app.command()
def check(
    file: Annotated[
        Path, typer.Argument(help="A folder of labelled letters, real texts (.jsonl) or sentences (.json).")
    ],
    every: Annotated[int, typer.Option(min=1, help="Of real texts, score only every so many.")] = 1,
) -> None:
    """How well `emad check` does on labelled letters or sentences. docs/checking.md gives their formats."""
    from emad.evaluation.clinical.letter_check import evaluate_letters, evaluate_real_letters, evaluate_sentences

    if file.suffix == ".jsonl":
        show(evaluate_real_letters(file, every))
    else:
        show(evaluate_letters(file) if file.is_dir() else evaluate_sentences(file))


def show(tables: Iterable["Table"]) -> None:
    for table in tables:
        typer.echo(table.markdown())
