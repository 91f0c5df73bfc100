"""Every installed model, under the protocol of the published Kaggle figures."""

from dataclasses import dataclass

from mbtibench.core import presets
from mbtibench.experiment.config import Job
from mbtibench.experiment.studies.base import Masks, Study, derive


@dataclass(frozen=True)
class Leaderboard(Study):
    masks: Masks

    def jobs(self, job: Job) -> list[Job]:
        def features(model: str) -> dict[str, bool]:
            embeds = "embeddings" in presets.compose(model=model)["features"]
            return {"embeddings": False} if embeds and self.networks is False else {}  # an encoder is a network too

        protocol = {"name": "train_val_test"}
        return [
            derive(job, model=name, features=features(name), task="axes", text={"mask": mask}, protocol=protocol)
            for name in self.model_names()
            for mask in dict.fromkeys(self.masks)
        ]
