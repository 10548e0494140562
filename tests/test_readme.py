"""The README's commands, as written. CI itself runs its `make` targets."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from emad.anatomy.registration import template_path

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_each_command_writes_its_folder(tmp_path):
    """`emad app` does not end by itself, and has its own tests."""
    shutil.copy(template_path(), tmp_path / "t1.nii.gz")
    (tmp_path / "visits.csv").write_text("id,scan,age,mmse\n0012,,74,25\n")
    commands = [shlex.split(line, comments=True) for line in re.findall(r"^(emad .* --out .*)", README, re.MULTILINE)]
    assert len(commands) == 4
    for program, *words in commands:
        subprocess.run([Path(sys.executable).with_name(program), *words], cwd=tmp_path, check=True)
        assert any((tmp_path / words[-1]).rglob("report.html"))


def test_the_python_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1], {})
    assert "(25 points)" in capsys.readouterr().out


def test_ci_runs_each_make_target():
    targets = re.findall(r"^make \w+", README, re.MULTILINE)
    assert targets and set(targets) <= set((ROOT / ".ci" / "run").read_text().splitlines())


def test_every_link_in_the_manual_leads_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings], page.name


def test_each_name_that_links_to_the_source_is_defined_there():
    pages = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    links = re.findall(r"\[`(\w+)`\]\(\.\./(src/\S+\.py)\)", pages)
    assert len(links) > 20
    for name, file in links:
        assert re.search(rf"\b(def|class) {name}\b", (ROOT / file).read_text(encoding="utf-8")), name
