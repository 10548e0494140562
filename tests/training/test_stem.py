import json

import numpy as np
import torch

import emad
from emad.anatomy.scaling import Scaling
from emad.anatomy.windows import SlabPlace, encoder_image
from emad.model.encoders import OUTLINED, PREDICTED, Stem
from emad.model.folder import ModelFolder
from emad.model.network import Network
from emad.training.config import read_config
from emad.training.people import People
from emad.training.stem import log_shares_of_head
from emad.training.synthesis.label_maps import read_label_map
from emad.training.synthesis.samples import slab_sample


def test_the_stage_learns_from_label_maps_alone(real_data, tmp_path):
    others = sorted(path.name for path in (real_data / "label_maps").glob("*.nii.gz"))[1:]
    (tmp_path / "own.toml").write_text(f"""
        data = {{ label_maps = "label_maps", label_maps_left_out = {others} }}
        stem = {{ slabs = 2, schedule = {{ steps = 12, batch = 2, warm_up_steps = 1 }} }}
    """)
    folder = ModelFolder.open(emad.train(tmp_path / "own.toml", real_data, tmp_path / "run", ["stem"]))
    losses = [json.loads(row)["outlines"] for row in (tmp_path / "run/stem/log.jsonl").read_text().splitlines()]
    assert losses[-1] < 0.9 * losses[0]
    assert folder.checksum("stem.safetensors") != ModelFolder.open().checksum("stem.safetensors")


@torch.no_grad()
def test_the_shipped_stem_follows_known_atrophy_in_a_label_map_that_it_never_saw(real_data):
    folder, stem, random = ModelFolder.open(), Stem(5), np.random.default_rng(0)
    folder.load_into(stem, folder.read_weights("stem"))
    held_out = read_label_map(real_data / "label_maps" / "training_seg_12.nii.gz")
    drawn = [slab_sample(held_out, folder.read("slab", SlabPlace), random) for _ in range(16)]
    slabs, shares = map(torch.stack, zip(*drawn, strict=True))
    region = OUTLINED.index("hippocampus")
    assert np.corrcoef(stem.log_areas(stem(slabs))[:, region], shares[:, region].sum((1, 2)).log())[0, 1] > 0.7


@torch.no_grad()
def test_the_shipped_network_predicts_the_volumes_of_older_people_whom_it_never_saw(real_data, reporter):
    people = People.read(read_config("small"), real_data, reporter.folder.read("scaling", Scaling))
    unseen = [record for record in people.labelled if record.fold == 0 and record.volumes_ml]
    slabs = torch.from_numpy(np.stack([encoder_image(people.image(record)) for record in unseen])).float()
    stem = Network.load(reporter.folder).encoders.image_encoder.stem
    predicted, measured = stem.volumes(stem(slabs)).numpy(), np.array([*map(log_shares_of_head, unseen)])
    for column in map(PREDICTED.index, ("hippocampus", "temporal_horn", "lateral_ventricle")):
        assert np.corrcoef(predicted[:, column], measured[:, column])[0, 1] > 0.7
