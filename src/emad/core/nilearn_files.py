"""Files that nilearn ships."""

from importlib.metadata import distribution
from pathlib import Path


def nilearn_file(name: str) -> Path:
    """Found through the metadata, because importing nilearn takes seconds."""
    return Path(str(distribution("nilearn").locate_file(f"nilearn/{name}")))
