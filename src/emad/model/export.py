"""A model folder's torch modules to ONNX graphs, for `runtime`."""

import logging
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import onnx
import torch
from onnx import ModelProto
from onnxscript import optimizer
from torch import Tensor, nn

from emad.model.backbones import KVCache
from emad.model.config import HEAD_WIDTH, EstimatorConfig, GrounderConfig, SegmenterConfig
from emad.model.estimator import Estimator
from emad.model.folder import ModelFolder
from emad.model.inputs import Batch, Inputs
from emad.model.network import Network
from emad.model.sea_head import Grounder, Segmenter

_PREFIX = "network."  # of the weights' names in a `_Traced`
_EXAMPLE = Inputs(None, [("age of a person", 0.0)] * 3, "")
_TEXT_AXES = dict.fromkeys(("ids", "numbers", "line_numbers", "distances"), (1,))  # those that vary

Axes = Mapping[str, tuple[int, ...]]


def export(folder: ModelFolder, name: str, shape: tuple[int, ...] = ()) -> bytes:
    """`shape` is that of a segmenter's images."""
    folder = replace(folder, device="cpu")  # where the examples are
    model = _segmenter(folder, name, shape) if shape else _GRAPHS[name](folder)
    return _without_weights(model, folder.read_arrays(name.partition(".")[0]))


class _Traced(nn.Module):
    def __init__(self, network: nn.Module, compute: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self.compute = network, compute

    def forward(self, tensors: list[Tensor]) -> Any:
        return self.compute(*tensors)


def _trace(network: nn.Module, compute: Callable[..., Any], examples: dict[str, Tensor], varying: Axes) -> ModelProto:
    """`compute` takes the `examples` in their order. Their names become those of the graph's inputs."""
    axes = [dict.fromkeys(varying.get(name, ()), torch.export.Dim.DYNAMIC) for name in examples]
    for noisy in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(noisy).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _Traced(network, compute).eval(),
            ([*examples.values()],),
            input_names=[*examples],
            dynamic_shapes=(axes,),
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return program.model_proto


def _without_weights(model: ModelProto, weights: dict[str, Any]) -> bytes:
    """Each stored weight becomes an external initializer of the same name.

    They are inputs while the graph is simplified, which would otherwise fold them into constants of its own.
    """
    graph = model.graph
    described = [
        onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in weights.items()
    ]
    for message in (graph.initializer, graph.value_info):
        kept = [each for each in message if each.name.removeprefix(_PREFIX) not in weights]
        del message[:]
        message.extend(kept)
    renamed = {_PREFIX + name: name for name in weights}
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
    graph.input.extend(described)
    model = optimizer.optimize(model)
    graph = model.graph
    used = {name for node in graph.node for name in node.input}
    arguments = [each for each in graph.input if each.name in used and each.name not in weights]
    del graph.input[:]
    # ONNX Runtime drops an unused initializer unless it is also an input, and would then refuse its weights.
    graph.input.extend([*arguments, *(each for each in described if each.name not in used)])
    for name, array in weights.items():
        tensor = graph.initializer.add(name=name, dims=array.shape, data_location=onnx.TensorProto.EXTERNAL)
        tensor.data_type = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor.external_data.add(key="location", value="safetensors")
    del graph.value_info[:]
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]  # stack traces, with the exporting machine's paths
    return bytes(model.SerializeToString())


def _segmenter(folder: ModelFolder, part: str, shape: tuple[int, ...]) -> ModelProto:
    network = Segmenter(folder.read(part, SegmenterConfig)).to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    examples = {
        "images": torch.zeros(1, 4 if network.config.position_frequencies else 1, *shape),
        "windows": torch.zeros(1, dtype=torch.long),
        "ids": torch.ones(1, 3, 2, dtype=torch.long),
    }
    return _trace(network, lambda *tensors: network.logits(*tensors).sigmoid(), examples, {"ids": (1, 2)})


def _encoders(folder: ModelFolder) -> ModelProto:
    network = Network(folder)
    example = network.encoders.batch_of([_EXAMPLE])
    return _trace(network, lambda *tensors: tuple(network.encoders(Batch(*tensors))), example._asdict(), _TEXT_AXES)


class _ExportedCache(KVCache):
    """It comes into the graph as one tensor, and leaves as another."""

    def __init__(self, past: Tensor) -> None:
        self.length, self.layers = past.shape[4], list(past)

    def append(self, layer: int, new: Tensor) -> Tensor:
        self.layers[layer] = torch.cat([self.layers[layer], new], 3)
        return self.layers[layer]


def _decoder(folder: ModelFolder) -> ModelProto:
    network = Network(folder)
    if any(".lora_" in name for name in folder.read_arrays("network")):
        network.decoder.add_lora()
    sizes = network.config.decoder

    def compute(embeddings: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        cache = _ExportedCache(past)
        no_padding = torch.ones(1, cache.length + embeddings.shape[1], dtype=torch.bool)
        return network.decoder.causal(embeddings, no_padding, cache), torch.stack(cache.layers)

    examples = {
        "embeddings": torch.zeros(1, 5, sizes.width),
        "cache": torch.zeros(sizes.layers, 2, 1, sizes.width // HEAD_WIDTH, 7, HEAD_WIDTH),
    }
    return _trace(network, compute, examples, {"embeddings": (1,), "cache": (4,)})


def _estimator(folder: ModelFolder) -> ModelProto:
    estimator = Estimator(folder.read("estimator", EstimatorConfig), folder)

    def compute(*tensors: Tensor) -> Tensor:
        batch = Batch(*tensors)
        return estimator.linear_head(batch) + estimator.neural_head(batch)

    return _trace(estimator, compute, estimator.batch_of([_EXAMPLE])._asdict(), _TEXT_AXES)


def _grounder(folder: ModelFolder) -> ModelProto:
    grounder = Grounder(folder.read("grounder", GrounderConfig), folder)
    examples = {"sentences": torch.ones(2, 5, dtype=torch.long), "evidence": torch.ones(3, 4, dtype=torch.long)}

    def compute(sentences: Tensor, evidence: Tensor) -> Tensor:
        return grounder.scores(grounder.pooled(sentences), grounder.pooled(evidence))

    return _trace(grounder, compute, examples, dict.fromkeys(examples, (0, 1)))


_GRAPHS = {"network.encoders": _encoders, "network.decoder": _decoder, "estimator": _estimator, "grounder": _grounder}
