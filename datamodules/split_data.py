"""A LightningDataModule whose data comes in the splits `tr`, `va` and `te`."""

from collections.abc import Iterable
from typing import Any

from lightning.pytorch import LightningDataModule


class SplitData(LightningDataModule):
    """Serves Lightning's four loaders from one method that loads a split."""

    def _loader(self, split: str) -> Iterable[Any]:
        """Give the batches of one split."""
        raise NotImplementedError

    def train_dataloader(self) -> Iterable[Any]:
        """Give the training split's batches."""
        return self._loader("tr")

    def val_dataloader(self) -> Iterable[Any]:
        """Give the validation split's batches."""
        return self._loader("va")

    def test_dataloader(self) -> Iterable[Any]:
        """Give the test split's batches."""
        return self._loader("te")

    def predict_dataloader(self) -> Iterable[Any]:
        """Give the batches to predict, which are the test split's."""
        return self._loader("te")
