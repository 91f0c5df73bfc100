import numpy as np
import pytest

from tests.support import write_csv


@pytest.fixture(scope="session")
def scored_file(tmp_path_factory):
    """Synthetic. Warmth shows in the words and order does not; a third of the authors lack order."""
    random, found = np.random.default_rng(0), [("text", "warmth", "order")]
    for number in range(120):
        warmth = random.integers(1, 8)
        words = ["hug"] * warmth + ["frost"] * (8 - warmth) + [f"w{n}" for n in random.integers(40, size=15)]
        found.append(("|||".join(random.permutation(words)), warmth, round(random.normal(4), 2) if number % 3 else ""))
    path = write_csv(tmp_path_factory.mktemp("scores") / "synthetic_scores.csv", found)
    return {"path": path, "trait_columns": ["warmth", "order"]}
