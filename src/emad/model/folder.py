"""A model folder: safetensors, JSON and ONNX graphs under a format version. Nothing in it is unpickled."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from emad.core.checksum import checksum
from emad.core.device import Device
from emad.core.errors import ModelError, first_problem
from emad.model import SHIPPED

if TYPE_CHECKING:
    from torch import Tensor, nn

Model = TypeVar("Model", bound=BaseModel)


class Manifest(BaseModel):
    format_version: Literal[2] = 2


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    device: Device = "auto"  # where a network runs that is loaded in torch

    @classmethod
    def open(cls, path: Path | None = None, device: Device = "auto") -> "ModelFolder":
        """An existing folder; by default the shipped one."""
        folder = cls(SHIPPED if path is None else path, device)
        folder.read("model", Manifest)  # refuses any other format version
        return folder

    @classmethod
    def create(cls, path: Path) -> "ModelFolder":
        """A folder to train into. An existing one keeps the parts that are not trained again."""
        if (path / "model.json").exists():
            return cls.open(path)
        if path.exists() and (path.is_file() or any(path.iterdir())):
            raise ModelError(f"{path} is not empty and is not a model folder. Choose another.")
        path.mkdir(parents=True, exist_ok=True)
        cls(path).write("model", Manifest())
        return cls(path)

    def read(self, part: str, kind: type[Model]) -> Model:
        try:
            return kind.model_validate_json(self.file(f"{part}.json").read_bytes())
        except ValidationError as error:
            raise ModelError(f"This emad cannot read {self.path / part}.json: {first_problem(error)}.") from None

    def write(self, part: str, settings: BaseModel) -> None:
        (self.path / f"{part}.json").write_bytes((settings.model_dump_json(indent=1) + "\n").encode())

    def tokenizer(self, name: str = "tokenizer") -> Tokenizer:
        return Tokenizer.from_file(str(self.file(f"{name}.json")))

    def read_weights(self, part: str) -> dict[str, "Tensor"]:
        return self._read_safetensors(part, "pt")

    def read_arrays(self, part: str) -> dict[str, np.ndarray]:
        """The weights that are real numbers, in float32."""
        arrays = self._read_safetensors(part, "np")
        return {name: array.astype(np.float32) for name, array in arrays.items() if array.dtype.kind == "f"}

    def _read_safetensors(self, part: str, framework: str) -> dict[str, Any]:
        try:
            with safe_open(self.file(f"{part}.safetensors"), framework) as file:
                return {name: file.get_tensor(name) for name in file.offset_keys()}
        except SafetensorError as error:
            raise ModelError(f"{self.path / part}.safetensors is damaged ({error}).") from None

    def load_into(self, network: "nn.Module", weights: dict[str, "Tensor"]) -> None:
        try:
            network.load_state_dict(weights | {tied: weights[name] for tied, name in _tied_weights(network).items()})
        except (RuntimeError, KeyError):
            raise ModelError(
                f"The weights in {self.path} do not fit the networks that its JSON files describe."
            ) from None

    def write_network(self, part: str, network: "nn.Module") -> None:
        tied = _tied_weights(network)
        self.write_weights(part, {name: w for name, w in network.state_dict().items() if name not in tied})

    def write_weights(self, part: str, weights: dict[str, "Tensor"]) -> None:
        """The part's graphs are deleted, since its layers may have changed."""
        from safetensors.torch import save

        for graph in self.path.glob(f"{part}.*onnx"):
            graph.unlink()
        (self.path / f"{part}.safetensors").write_bytes(save(halved(weights)))

    def file(self, name: str) -> Path:
        if not (self.path / name).is_file():
            raise ModelError(f"{self.path} is not a complete model folder: it has no {name}.")
        return self.path / name

    def checksum(self, *names: str) -> str:
        """A short identity for some of the folder's files, which is the same whatever line ends its JSON was given."""
        return checksum(b"".join(self._content(name) for name in names))

    def _content(self, name: str) -> bytes:
        content = self.file(name).read_bytes()
        return content.replace(b"\r\n", b"\n") if name.endswith(".json") else content


def halved(weights: dict[str, "Tensor"]) -> dict[str, "Tensor"]:
    """Weights are stored at half precision, which halves the package; networks still compute in float32."""
    return {name: (w.half() if w.is_floating_point() else w).cpu().contiguous() for name, w in weights.items()}


def _tied_weights(network: "nn.Module") -> dict[str, str]:
    """A tied weight is stored once, under its first name. Maps each of its other names to that one."""
    first = {weight: name for name, weight in network.named_parameters()}
    return {name: first[w] for name, w in network.named_parameters(remove_duplicate=False) if name != first[w]}
