"""`emad check`: check a letter against a report."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import emad


def check(
    text_file: Annotated[Path, typer.Argument(help="A letter or report, as plain text, .docx or .pdf.")],
    report: Annotated[Path, typer.Option(help="The same visit's report folder, which holds the evidence.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a list, with an item for each sentence.")] = False,
    html: Annotated[Path | None, typer.Option(help="Also write the marked letter to this .html file.")] = None,
) -> None:
    """Check a letter against a report's evidence. Exits with 1 if a sentence is contradicted or unverifiable."""
    from emad.language.judge.ruling import described

    letter = emad.check_letter(text_file, report, html=html)
    if as_json:
        typer.echo(json.dumps([asdict(each) for each in letter.sentences], indent=2))
    else:
        for each in letter.sentences:
            typer.echo(f"{each.verdict:<13} {each.text}\n{'':<13} {each.reason}")
            if each.evidence:
                typer.echo(f"{'':<13} evidence: {', '.join(each.evidence)}")
    if letter.omitted:
        lines = "".join(f"\n  {described(item)}" for item in letter.omitted)
        typer.echo(f"\nAbnormal in the report, and not mentioned in the letter:{lines}", err=as_json)
    if as_json:
        typer.echo(letter.coverage, err=True)
    else:
        counts = Counter(each.verdict for each in letter.sentences)
        typer.echo(f"\n{letter.coverage}")
        typer.echo(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    raise typer.Exit(0 if letter.passes else 1)
