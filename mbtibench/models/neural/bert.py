"""A pretrained encoder, fine-tuned or frozen under a trained head."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from mbtibench.backend.devices import Placement, Stage
from mbtibench.core.errors import UserError
from mbtibench.core.files import digest
from mbtibench.core.progress import Progress, silent
from mbtibench.core.settings import Positive
from mbtibench.features.embeddings import author_embeddings
from mbtibench.features.hub import encoder_folder, encoder_revision
from mbtibench.features.posts import Authors
from mbtibench.models.base import Context
from mbtibench.models.neural.base import Dropout, Neural

if TYPE_CHECKING:
    from torch import nn

    from mbtibench.models.neural.batches import Source

HEAD_EPOCHS = 50  # at most, before fine-tuning; they take a second


@dataclass
class Bert(Neural):
    encoder: str
    mode: Literal["frozen", "finetune"]
    encoder_learning_rate: Positive
    dropout: Dropout

    reads: ClassVar[str] = "posts"
    stage: ClassVar[Stage] = Stage(cpu="torch", gpu="torch", check="bert")
    block_cost: ClassVar[dict[str, int]] = {"cpu": 150, "cuda": 30_000}  # see `PostBlocks`

    def sources(self) -> dict[str, str]:
        return {self.encoder: encoder_revision(self.encoder)}

    def unused_settings(self) -> dict[str, str]:
        names = ("encoder_learning_rate", "posts_per_step") if self.mode == "frozen" else ()
        return dict.fromkeys(names, "unless model.mode=finetune")

    def fit(self, x: Authors, y: np.ndarray, context: Context) -> None:
        """Fine-tuning starts from the frozen encoder's trained head. A new head's gradients would only be noise."""
        if self.mode == "finetune":
            self._frozen = replace(self, mode="frozen", epochs=max(self.epochs, HEAD_EPOCHS))
            self._frozen.fit(x, y, replace(context, curve=silent))
        super().fit(x, y, context)

    def create(self, x: Authors, outputs: int, context: Context) -> "nn.Module":
        import torch

        from mbtibench.features.encoder import load_encoder, load_tokenizer
        from mbtibench.models.neural.networks import FineTuned, FrozenHead

        self.revision_ = np.array(encoder_revision(self.encoder))
        if self.mode == "frozen":
            vectors = self._embeddings(x, context.progress)
            self.features_: np.ndarray = np.array(vectors.shape[1])
            head = FrozenHead(vectors.shape[1], outputs, self.dropout)
            head.standardise(torch.from_numpy(vectors))
            return head
        folder = encoder_folder(self.encoder)
        self.tokenizer = load_tokenizer(folder)
        self.features_ = self._frozen.features_
        return FineTuned(load_encoder(folder), self._frozen.module)

    def recreate(self, outputs: int, folder: Path) -> "nn.Module":
        from tokenizers import Tokenizer
        from torch import nn

        from mbtibench.features.encoder import load_encoder
        from mbtibench.models.neural.networks import FineTuned, FrozenHead

        if self.mode == "frozen":
            return FrozenHead(int(self.features_), outputs, self.dropout)
        try:
            self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception as error:  # it raises nothing narrower
            raise UserError(f"{folder / 'tokenizer.json'} cannot be read: {error}") from None
        encoder = load_encoder(folder, weights=False)
        if not hasattr(self, "features_"):  # run folders before format 3 have a plain dense head
            return FineTuned(encoder, nn.Sequential(nn.Identity(), nn.Linear(encoder.config.hidden_size, outputs)))
        return FineTuned(encoder, FrozenHead(int(self.features_), outputs, self.dropout))

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self.mode == "finetune":
            self.tokenizer.save(str(folder / "tokenizer.json"))
            self._config().to_json_file(folder / "config.json")

    def source(self, x: Authors) -> "Source":
        from mbtibench.features.encoder import subwords
        from mbtibench.models.neural.batches import PostBlocks, Vectors

        if self.mode == "frozen":
            return Vectors(self._embeddings(x), self.device)
        key = digest(x.tokens.masked_key, str(self.revision_))
        posts = x.tokens.cache.in_memory(
            "subwords", key, lambda: subwords(x.tokens, self.tokenizer, self._config()), keep=2
        )
        return PostBlocks(
            posts[x.rows], self.device, self.batch_size, self.block_cost[self.device], self.posts_per_step
        )

    def parameter_groups(self, network: Any) -> list[dict[str, Any]]:
        if self.mode == "frozen":
            return super().parameter_groups(network)
        encoder = {"params": list(network.encoder.parameters()), "lr": self.encoder_learning_rate}
        encoder["warm_up_to"] = self.encoder_learning_rate  # while the optimiser learns the gradients' scale
        return [encoder, *super().parameter_groups(network.head)]

    def _config(self) -> Any:
        return self.module.get_submodule("encoder").config

    def _embeddings(self, x: Authors, progress: Progress = silent) -> np.ndarray:
        placement = Placement(self.device, "torch")
        vectors = author_embeddings(
            x.tokens, self.encoder, placement, revision=str(self.revision_), precision=self.precision, progress=progress
        )
        return vectors[x.rows]
