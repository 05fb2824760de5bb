from collections import Counter

import pytest

from precompute.vision.data import shards
from srm_core import Study
from tests.support.pictures import run_images, write_folders, write_weights


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return write_folders(tmp_path_factory.mktemp("images") / "colours")


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return write_weights(tmp_path_factory.mktemp("weights") / "tiny.safetensors")


@pytest.fixture
def build(folder, backbone, tmp_path):
    def run(source=folder, out="study", **flags):
        usual = {"holdout": "night", "backbone": backbone, "cache": tmp_path / "cache"}
        usual["float32"] = True  # so that tolerances do not depend on the processor
        if "checkpoint" not in flags:
            usual |= {"models": 2, "steps": 4}
        run.output = run_images(source, out=tmp_path / out, **usual | flags).output
        return Study.open(tmp_path / out) if (tmp_path / out).exists() else None

    return run


@pytest.fixture
def decodes(monkeypatch):
    counts, read = Counter(), shards.read_image

    def counting(file, digest):
        counts[file] += 1
        return read(file, digest)

    monkeypatch.setattr(shards, "read_image", counting)
    return counts
