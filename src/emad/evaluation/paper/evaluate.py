"""`emad evaluate paper` and `seeds`: the paper's tables for a training run, and their means over several runs."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from emad.core.errors import ModelError
from emad.evaluation.clinical.staging import out_of_fold_table
from emad.evaluation.paper.carry_over import carry_over_table
from emad.evaluation.paper.decoder_diagnosis import decoder_diagnosis_tables
from emad.evaluation.paper.diagnosis import diagnosis_tables
from emad.evaluation.paper.drafting import Drafter
from emad.evaluation.paper.grpo_ablation import draft_tables
from emad.evaluation.paper.label_efficiency import label_efficiency_tables
from emad.evaluation.paper.text_metrics import text_metrics_table
from emad.evaluation.result_table import Table
from emad.model.device import denormals_flushed
from emad.model.folder import ModelFolder
from emad.training.stages import Progress, finished_run

JUDGE, ENCODER = "cross-encoder/nli-MiniLM2-L6-H768", "FacebookAI/roberta-base"


def evaluate(
    folder: str | PathLike[str],
    only: Sequence[str] = (),
    *,
    ablations: bool = True,
    cases: int = 1000,
    judge: str | None = None,
    encoder: str | None = None,
    labelled: Sequence[str | PathLike[str]] | None = None,
    prose: str | PathLike[str] | None = None,
) -> list[Table]:
    """Compute the paper's tables for a training run, write them to its `tables/`, and return them.

    Models that an ablation trains are kept in the run's folder, so the same call resumes.

    Args:
        folder: A finished run of `train`.
        only: The parts to compute, by default all: "diagnosis", "drafts", "likeness" (the text metrics), "grounding",
            "staging" (with BrainLat) and "carry-over" (with OASIS-1).
        ablations: Whether to cross-validate over all folds, and to train the ablations of the modalities and of GRPO.
        cases: The number of simulated cases of each kind, for "drafts".
        judge: The hub's NLI model that judges entailment. It may not be the one that gave the reward.
        encoder: The hub's model for BERTScore.
        labelled: Folders of labelled letters or files of labelled sentences, on which "grounding" trains. Without
            them, that part is left out.
        prose: Another such folder or file, on which it is tested. By default, every fifth letter of `labelled`.
    """
    run, out = finished_run(Path(folder)), Path(folder, "tables")
    data, judge = run.config.data, judge or JUDGE
    folds = run.everyone.folds if ablations or data.held_out_fold is None else [data.held_out_fold]
    drafter = Drafter(run)
    parts: dict[str, Callable[[], Iterable[Table]]] = {
        "diagnosis": lambda: [*diagnosis_tables(run, out, folds), *decoder_diagnosis_tables(drafter, out, ablations)],
        "drafts": lambda: draft_tables(drafter, out, cases, judge, ablations),
        "likeness": lambda: [text_metrics_table(drafter, encoder or ENCODER)],
        "grounding": lambda: label_efficiency_tables([*map(Path, labelled or ())], Path(prose) if prose else None, out),
    }
    if data.brainlat:
        parts["staging"] = lambda: [out_of_fold_table(run, folds)]
    if data.oasis1 and data.manual_labels and run.config.network.view == "slab":
        parts["carry-over"] = lambda: [carry_over_table(run)]
    if unknown := [name for name in only if name not in parts]:
        raise ModelError(f"This run has no table {unknown[0]!r}. Its tables are {', '.join(parts)}.")
    if judge == run.config.grpo.nli:
        raise ModelError(
            f"{judge} gave this run's consistency reward, and cannot also judge it. Name another with --judge."
        )
    out.mkdir(exist_ok=True)
    written = []
    for name in only or parts:
        with denormals_flushed():
            tables = [replace(table, protocol=run.config.protocol) for table in parts[name]()]
        if not tables:
            continue
        (out / f"{name}.md").write_text("\n".join(table.markdown() for table in tables), encoding="utf-8")
        (out / f"{name}.json").write_bytes(TypeAdapter(list[Table]).dump_json(tables, indent=1))
        written += tables
    return written


def across_seeds(runs: Sequence[Path]) -> list[Table]:
    """Of the tables that `evaluate` wrote. A table or row that some run lacks is left out."""
    trained = [ModelFolder(run).read("run", Progress).model_dump_json(include={"config", "split"}) for run in runs]
    if len(set(trained)) < max(len(runs), 2) or len({re.sub(r'"seed":\d+', "", each) for each in trained}) > 1:
        raise ModelError("Give two or more runs with the same settings, protocol and split, each with its own --seed.")
    by_title = [_stored_tables(run) for run in runs]
    titles = [title for title in by_title[0] if all(title in tables for tables in by_title)]
    if not titles:
        raise ModelError("These runs share no table. Run `emad evaluate paper` on each of them first.")
    return [_combined([tables[title] for tables in by_title]) for title in titles]


def _stored_tables(run: Path) -> dict[str, Any]:
    files = sorted((run / "tables").glob("*.json"))
    return {table["title"]: table for path in files for table in json.loads(path.read_bytes())}


def _combined(tables: Sequence[Any]) -> Table:
    first, by_name = tables[0], [{name: cells for name, *cells in table["rows"]} for table in tables]
    names = [name for name in by_name[0] if all(name in rows for rows in by_name)]
    rows = [[name, *map(_mean_and_sd, zip(*(rows[name] for rows in by_name), strict=True))] for name in names]
    return Table(f"{first['title']}: mean ± SD of {len(tables)} seeds", first["header"], rows, first["protocol"])


def _mean_and_sd(cells: Sequence[Any]) -> str:
    """A cell that is text is given for each seed."""
    if isinstance(cells[0], str):
        return " / ".join(dict.fromkeys(cells))
    values = np.array([cell["value"] for cell in cells], float)
    return f"{values.mean():.3f} ± {values.std(ddof=1):.3f}"
