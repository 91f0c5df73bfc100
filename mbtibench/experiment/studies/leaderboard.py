"""Every installed model, under the protocol of the published Kaggle figures."""

from dataclasses import dataclass

from mbtibench.experiment.config import Job
from mbtibench.experiment.studies.base import Masks, Study, derive


@dataclass(frozen=True)
class Leaderboard(Study):
    masks: Masks

    def jobs(self, job: Job) -> list[Job]:
        return [
            derive(job, model=name, task="axes", text={"mask": mask}, protocol={"name": "train_val_test"})
            for name in self.model_names()
            for mask in dict.fromkeys(self.masks)
        ]
