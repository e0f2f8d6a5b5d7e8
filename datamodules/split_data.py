"""A LightningDataModule whose data comes in the splits `tr`, `va` and `te`."""

from collections.abc import Iterable
from typing import Any

from lightning.pytorch import LightningDataModule


class SplitData(LightningDataModule):
    def _loader(self, split: str) -> Iterable[Any]:
        raise NotImplementedError

    def train_dataloader(self) -> Iterable[Any]:
        return self._loader("tr")

    def val_dataloader(self) -> Iterable[Any]:
        return self._loader("va")

    def test_dataloader(self) -> Iterable[Any]:
        return self._loader("te")

    def predict_dataloader(self) -> Iterable[Any]:
        return self._loader("te")
