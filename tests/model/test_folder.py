import hashlib
import shutil

import pytest

from emad.core.errors import ModelError
from emad.model.folder import SHIPPED, ModelFolder


def test_checksums_ignore_line_ends_and_are_those_that_stored_reports_hold(tmp_path):
    names = ("structures.safetensors", "structures.json")
    for name in (*names, "model.json"):
        shutil.copy(SHIPPED / name, tmp_path)
    stored = hashlib.sha256(b"".join((tmp_path / name).read_bytes() for name in names)).hexdigest()[:12]
    settings = tmp_path / "structures.json"
    settings.write_bytes(settings.read_bytes().replace(b"\n", b"\r\n"))
    assert ModelFolder.open(tmp_path).checksum(*names) == ModelFolder.open().checksum(*names) == stored


def test_the_shipped_model_is_under_30_mb():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 30e6


def test_a_model_folder_of_a_later_format_or_with_a_damaged_part_is_refused(tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    (folder / "head.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelError, match="damaged"):
        ModelFolder.open(folder).read_weights("head")
    (folder / "model.json").write_text('{"format_version": 3}')
    with pytest.raises(ModelError, match="format_version"):
        ModelFolder.open(folder)
