"""One method's trees for one sample, as result rows and the item columns that they come from."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from gramprobe.results.files import Row
from gramprobe.syntax.induction.evaluation import (
    DIRECTIONS,
    correlations,
    neighbour_impacts,
    recall_by_label,
)
from gramprobe.syntax.induction.items import Columns, joined, score_columns, tree_columns
from gramprobe.syntax.induction.sample import Sample
from gramprobe.syntax.induction.splitters import Spans, distances_from_impacts
from gramprobe.treebanks.constituency import Entry


@dataclass
class MethodTables:
    """The rows and columns of one method so far. Each `add_…` adds to both."""

    sample: Sample
    method: str
    trees: Sequence[Spans]
    rows: list[Row] = field(default_factory=list)
    columns: Columns = field(default_factory=dict)

    def add_scores(self) -> None:
        """Add F1 against the gold and against right-branching trees, and recall by label."""
        sample, trees = self.sample, self.trees
        right, matches = sample.baseline("right"), sample.matches(trees)
        for suffix, scores in (
            ("", matches.scores()),
            ("_above_right", matches.minus(sample.matches(right))),
            ("_against_right", sample.matches(trees, right).scores()),
        ):
            for metric, score in scores.items():
                self._add(metric + suffix, **asdict(score))
        for label, recall in recall_by_label(trees, sample.parses).items():
            self._add("label_recall", text=label, **asdict(recall))
        self.columns |= score_columns(sample, trees)

    def add_layers(self, impacts: Any, splitter: str) -> None:
        """Add the F1 of the trees induced from each layer."""
        # From 1: the embeddings see no other word, so their impacts are all zero.
        for layer in range(1, len(impacts[0])):
            matches = self.sample.matches(self.sample.induced(impacts, layer, splitter))
            self._add("layer_sentence_f1", layer=layer, **asdict(matches.scores()["sentence_f1"]))
            self.columns[f"layer_{layer}_f1"] = matches.f1.tolist()

    def add_correlations(self, impacts: Any, layer: int) -> None:
        """Add how RH distance goes with neighbours' impacts, and with MART's distances of them."""
        rh = [np.array(distances[1:]) for distances in self.sample.rh]
        self.columns["rh"] = joined(rh)
        for name, prefix, of in (
            ("impact", "", np.asarray),
            ("distance", "distance_", distances_from_impacts),
        ):
            neighbours = [neighbour_impacts(of(impacts[at][layer])) for at in range(len(rh))]
            for direction in DIRECTIONS:
                series = [each[direction] for each in neighbours]
                found, undefined = correlations(series, rh)
                for metric, r in found.items():
                    self._add(prefix + metric, text=direction, **asdict(r))
                self._add(f"{prefix}undefined_r", text=direction, value=undefined, n=len(rh))
                self.columns[f"{name}_{direction}"] = joined(series)

    def sentences(self) -> Iterator[tuple[Entry, Row]]:
        """Yield each sentence with its cells."""
        columns = tree_columns(self.sample, self.trees) | self.columns
        for entry, *cells in zip(self.sample.entries, *columns.values(), strict=True):
            yield entry, {"model": self.method, **dict(zip(columns, cells, strict=True))}

    def _add(self, metric: str, **cells: Any) -> None:
        """Add one result row."""
        self.rows.append({"model": self.method, "metric": metric, **cells})
