"""Other people's figures, as they published them."""

from typing import NamedTuple

from mbtibench.core.traits import KAGGLE_COUNTS, TYPES
from mbtibench.records.record import Record


class TreeOfTypes(NamedTuple):
    target: str
    depth: int
    train: float
    test: float
    features_used: int
    impure_share: float  # "over"


# The decision-tree study, on the whole Kaggle corpus.
TREE_OF_TYPES = TreeOfTypes("type", 7, 0.83, 0.51, 107, 0.6)
BEST_DEPTH = 10
TREE_STUDY_ACCURACY = {
    name: dict(zip(("type", "IE", "NS", "TF", "JP"), values, strict=True))
    for name, values in {
        "tree": (0.51, 0.7386, 0.8418, 0.5954, 0.6110),
        "xgboost": (0.58, 0.7639, 0.8592, 0.6993, 0.6186),
        "forest": (0.5659, 0.7779, 0.8606, 0.7021, 0.6301),
        "linear": (0.54, 0.7241, 0.8212, 0.7590, 0.6542),
        "cnn": (0.25, 0.2285, 0.1447, 0.5343, 0.6061),
        "bilstm": (0.20, 0.2207, 0.1398, 0.5409, 0.5965),
        "majority": (0.211, 0.770, 0.862, 0.541, 0.604),  # from the corpus's counts
    }.items()
}
TREE_STUDY_TF_RECALL = {"xgboost": (0.78, 0.60), "forest": (0.82, 0.55), "linear": (0.76, 0.76)}

# Komisin and Guinn (2012), on 40 essays.
ESSAY_BAYES = {  # recall and precision of word naive Bayes; J and P are taken to be in the order of the other tables
    "everyone": {"E": (0.58, 0.54), "I": (0.07, 0.08), "S": (0.71, 0.71), "N": (0.68, 0.68),
                 "T": (0.53, 0.50), "F": (0.52, 0.55), "J": (0.63, 0.65), "P": (0.50, 0.47)},
    "clearest": {"E": (0.50, 0.50), "I": (0.09, 0.09), "S": (0.81, 0.76), "N": (0.73, 0.79),
                 "T": (0.73, 0.73), "F": (0.75, 0.75), "J": (0.89, 0.80), "P": (0.67, 0.80)},
}  # fmt: skip

# Macro-F1 on the whole Kaggle corpus with the 16 codes deleted, on a 60/20/20 split.
LEADERBOARD = {
    "TAE": {"mean": 0.7207, "IE": 0.7090, "NS": 0.6621, "TF": 0.8117, "JP": 0.7020},
    "D-DGCN": {"mean": 0.7135, "IE": 0.6952, "NS": 0.6719, "TF": 0.8053, "JP": 0.6816},
    "TrigNet": {"mean": 0.7086},
    "Transformer-MD": {"mean": 0.7047},
    "BERT, mean over posts": {"mean": 0.6604},
    "XGBoost": {"mean": 0.6272},
    "BiLSTM": {"mean": 0.6067},
    "BERT, joined posts": {"mean": 0.6061},
    "SVM": {"mean": 0.6021},
}


def is_full_corpus(run: Record) -> bool:
    """Whether the run's data has the type counts of the whole Kaggle corpus."""
    return not run.data["synthetic"] and run.data.get("type_counts") == [KAGGLE_COUNTS[code] for code in TYPES]


def comparability(run: Record) -> str:
    """A sentence on whether the run's scores can stand beside the published ones."""
    if is_full_corpus(run):
        return (
            "The data has the type counts of the full Kaggle corpus, on which the published figures were measured. "
            "The random split is not theirs, so differences of about a point are noise."
        )
    source = (
        "synthetic data" if run.data["synthetic"] else f"{run.data['name']}, with {run.data['authors']:,} {run.unit},"
    )
    return (
        f"Not comparable with the published figures: {source} is not the full Kaggle corpus of "
        f"{sum(KAGGLE_COUNTS.values()):,} authors, on which they were measured."
    )
