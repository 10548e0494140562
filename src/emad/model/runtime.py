"""The trained networks in ONNX Runtime, which is how a report runs them. `export` makes their graphs.

A graph holds no weights. They are read from the same safetensors files that torch reads, so the two cannot differ.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from threading import Lock

import numpy as np
import onnxruntime

from emad.core.errors import ModelError
from emad.core.extras import require_train_extra
from emad.core.files import replace_file
from emad.model import inputs
from emad.model.config import HEAD_WIDTH, EstimatorConfig, NetworkConfig, SegmenterConfig
from emad.model.folder import ModelFolder
from emad.model.inputs import Inputs

logger = logging.getLogger(__name__)
_EXPORTING = Lock()  # torch traces one network at a time


class Graph:
    """It computes on one thread, so that its result is the same on any number of cores. Threads may share it."""

    def __init__(self, folder: ModelFolder, name: str, shape: tuple[int, ...] = ()) -> None:
        """`name` begins with the part whose weights it takes. `shape` is that of a segmenter's images."""
        self._folder, self._part, self._path = folder, name.partition(".")[0], folder.path / f"{name}.onnx"
        folder.file(f"{self._part}.safetensors")
        self._graph = self._path.read_bytes() if self._path.is_file() else self._exported(name, shape)
        self._loading = Lock()

    def __call__(self, **arrays: np.ndarray) -> list[np.ndarray]:
        """Arrays that the graph has no use for are left out."""
        with self._loading:
            session = self._session
        return list(session.run(None, {each.name: arrays[each.name] for each in session.get_inputs()}))

    @cached_property
    def weights(self) -> dict[str, np.ndarray]:
        """They may be changed until the first call."""
        return self._folder.read_arrays(self._part)

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.enable_cpu_mem_arena, options.log_severity_level = 1, False, 4
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in self.weights.values()]
        options.add_external_initializers(list(self.weights), values)
        try:
            return onnxruntime.InferenceSession(self._graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's own share no narrower base
            raise ModelError(
                f"{self._path} is damaged, or does not fit its weights. Delete it, and emad will export it again."
            ) from error

    def _exported(self, name: str, shape: tuple[int, ...]) -> bytes:
        """A folder that cannot be written to is exported every time."""
        require_train_extra(f"{self._folder.path} must be exported for ONNX Runtime, once. That")
        with _EXPORTING:
            from emad.model.export import export

            logger.info("Exporting %s for ONNX Runtime", self._path)
            graph = export(self._folder, name, shape)
        with suppress(OSError):
            replace_file(self._path, graph)
        return graph


class SegmenterSession:
    def __init__(self, folder: ModelFolder, part: str, shape: tuple[int, ...]) -> None:
        self.config, self.graph = folder.read(part, SegmenterConfig), Graph(folder, part, shape)

    def masks(self, channels: np.ndarray, window: int, texts: Sequence[str]) -> np.ndarray:
        """One image (C, X, Y, Z) -> the probabilities (Q, X, Y, Z), for Q evidence texts."""
        ids = inputs.word_ids(self.config.vocabulary, [texts])
        return self.graph(images=channels[None], windows=np.array([window], np.int64), ids=ids)[0][0]


class NetworkSession:
    """The encoders, their fusion and the decoder, for one case at a time."""

    def __init__(self, folder: ModelFolder) -> None:
        self.config = folder.read("network", NetworkConfig)
        self.encoders, self.decoder = Graph(folder, "network.encoders"), Graph(folder, "network.decoder")
        self._text_tokenizer = self.config.text_encoder.tokenizer(folder, "text")
        self._tokenizer = self.config.decoder.tokenizer(folder, "decoder")
        self._shared, self._stage_tokens = inputs.split_answers(self._tokenizer, self.config.stage_answers)

    def diagnose(self, cases: Sequence[Inputs]) -> np.ndarray:
        """-> (B, 3): the logits of the likeliest stage, when the decoder is asked for nothing else."""
        prompts = (np.concatenate([self._prompt(case), self._embed(self._shared)]) for case in cases)
        return np.stack([self._step(prompt)[0][self._stage_tokens] for prompt in prompts])

    def draft(self, cases: Sequence[Inputs]) -> list[str]:
        """By greedy decoding."""
        drafts = []
        for case in cases:
            new, cache = self._prompt(case), None
            written: list[int] = []
            while len(written) < self.config.decoder.max_tokens and inputs.END not in written[-1:]:
                logits, cache = self._step(new, cache)
                written.append(int(logits.argmax()))
                new = self._embed(written[-1:])
            drafts.append(self._tokenizer.decode(written))
        return drafts

    def _prompt(self, case: Inputs) -> np.ndarray:
        batch = inputs.batch_of([case], self.config.image_shape, self._text_tokenizer, variables=())
        z_image, image_mask, z_text, text_mask = self.encoders(**batch._asdict())
        parts = inputs.prompt_parts(case.instruction, z_image[image_mask], z_text[text_mask])
        return np.concatenate(
            [self._embed(inputs.tokens(self._tokenizer, part)) if isinstance(part, str) else part for part in parts]
        )

    def _embed(self, ids: list[int]) -> np.ndarray:
        return self.decoder.weights["decoder.causal.model.embed_tokens.weight"][ids]

    def _step(self, embeddings: np.ndarray, cache: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The next token's logits, and the keys and values of all tokens so far."""
        if cache is None:
            sizes = self.config.decoder
            cache = np.zeros((sizes.layers, 2, 1, sizes.width // HEAD_WIDTH, 0, HEAD_WIDTH), np.float32)
        logits, cache = self.decoder(embeddings=embeddings[None], cache=cache)
        return logits[0, 0], cache


class EstimatorSession:
    def __init__(self, folder: ModelFolder, network: NetworkSession | None) -> None:
        """`network` is None for a folder whose decoder is not run."""
        self.config = folder.read("estimator", EstimatorConfig)
        self.network_config = folder.read("network", NetworkConfig)
        self.graph = Graph(folder, "estimator")
        self._network = network if self.config.reads_decoder else None
        self._tokenizer = self.network_config.text_encoder.tokenizer(folder, "text")

    def logits(self, cases: Sequence[Inputs]) -> np.ndarray:
        """-> (B, 3), uncalibrated."""
        if self._network:
            cases = inputs.with_log_odds(cases, self._network.diagnose(cases))
        shape, variables = self.network_config.image_shape, self.config.variables
        batches = (inputs.batch_of([case], shape, self._tokenizer, variables) for case in cases)
        return np.concatenate([self.graph(**batch._asdict())[0] for batch in batches])


class GrounderSession:
    def __init__(self, folder: ModelFolder) -> None:
        self.graph, self._tokenizer = Graph(folder, "grounder"), folder.tokenizer()

    def scores(self, sentences: Sequence[str], evidence: Sequence[str]) -> np.ndarray:
        """-> (sentences, evidence), on which "no evidence" stands at zero."""
        sentence_ids, evidence_ids = (inputs.sentence_tokens(self._tokenizer, texts) for texts in (sentences, evidence))
        return self.graph(sentences=inputs.padded(sentence_ids), evidence=inputs.padded(evidence_ids))[0]
