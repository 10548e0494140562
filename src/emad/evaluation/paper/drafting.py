"""A run's decoder before and after GRPO, and its unchecked drafts on test cases, which several tables score."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from emad.case import Case
from emad.clinical.assessment import Assessment
from emad.cohorts.cases import reference_of, target_of
from emad.cohorts.records import Record
from emad.evaluation import unseen
from emad.language.write.draft import Line, reader_named
from emad.model.folder import halved
from emad.model.network import Network
from emad.training.loop import accelerator
from emad.training.policy import greedy_drafts, load_policy
from emad.training.run import Run

logger = logging.getLogger(__name__)
BEFORE, AFTER = "No RFT", "All rewards"


@dataclass(frozen=True)
class Trial:
    record: Record
    case: Case  # as the decoder is shown it, which is as in training
    target: Assessment  # what its draft should conclude
    reference: list[Line]


class Drafter:
    """Writes a run's drafts. Those of the held-out people are written once, and kept for every table."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.reader = reader_named(run.config.network.reader)

    @cached_property
    def held_out(self) -> list[Trial]:
        return self.trials(unseen.held_out(self.run))

    def trials(self, pairs: Sequence[tuple[Record, Case]]) -> list[Trial]:
        config, trials = self.run.config.network, []
        for record, case in pairs:
            shown = case.shown(config)
            target = target_of(record, shown, config)
            trials.append(Trial(record, shown, target, reference_of(record, target, config)))
        return trials

    @cached_property
    def policies(self) -> dict[str, Network]:
        stages = {BEFORE: "sft", AFTER: "grpo"}
        return {name: self._loaded(self.run.weights_of(stage, "network")) for name, stage in stages.items()}

    def as_stored(self, ablated: Network) -> Network:
        """At the precision of the two policies that were read from files, so that every arm has the same."""
        return self._loaded(halved(ablated.state_dict()))

    def _loaded(self, weights: dict[str, Tensor]) -> Network:
        """Its LoRA is merged, as in a report, unless bf16 would round the change away."""
        in_bf16 = accelerator().mixed_precision == "bf16"
        network = load_policy(self.run, weights) if in_bf16 else Network.load(self.run.folder, weights)
        return network.to(accelerator().device)

    @cached_property
    def held_out_drafts(self) -> dict[str, list[str]]:
        logger.info("Drafting for the held-out visits")
        return {name: self.write(network, self.held_out) for name, network in self.policies.items()}

    def write(self, network: Network, trials: Sequence[Trial]) -> list[str]:
        """Unconstrained and greedy."""
        return greedy_drafts(network, [trial.case for trial in trials], self.run.config.grpo.max_tokens)
