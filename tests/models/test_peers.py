"""The peers in examples/, on synthetic authors. They search against the clock, so no two runs are alike."""

from dataclasses import replace
from importlib.util import find_spec

import pytest

import mbtibench
from benchmarks import SECTIONS, peers


@pytest.mark.parametrize("name", peers.PEERS)
def test_a_peer_learns_through_the_public_interface_from_training_labels_alone(tmp_path, name):
    if not all(map(find_spec, SECTIONS["peers"])):
        pytest.skip("needs the peers extra")
    corpus = mbtibench.synthetic(authors=200, posts=30, signal=0.8, seed=1)
    split = tmp_path / "split.csv"
    split.write_text("id,fold\n" + "".join(f"{author},{'test' if author < 80 else 'train'}\n" for author in range(200)))
    flipped = corpus.labels.copy()
    flipped[:80] ^= 1
    with peers.examples_at_hand():
        settings = {"model": {"name": name, "seconds": 5}, "protocol": {"split_file": split}, "output_dir": tmp_path}
        result = mbtibench.run(replace(corpus, labels=flipped), **settings)
    assert result.metrics["mean/auc"] < 0.3  # it follows the text, against the test labels
    assert not (result.folder / "model").exists()
