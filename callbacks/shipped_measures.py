"""The two measures that every pre-training recipe takes, on samples small enough for a curve."""

from callbacks.measure import Measure
from gramprobe.measures import pair_tests
from gramprobe.measures.perplexity import Perplexity


class PseudoPerplexity(Measure):
    """The perplexity of held-out text, which is never spoiled.

    Args:
        sentences: How many held-out sentences to score.
    """

    def __init__(self, sentences: int = 200) -> None:
        super().__init__(Perplexity(sentences))


class Agreement(Measure):
    """The agreement that `data.agreement` names, in the contexts of `data.treebank`.

    Args:
        per_gender: Contexts of each gender, or other value. With none, all of them.
    """

    def __init__(self, per_gender: int | None = 100) -> None:
        super().__init__(pair_tests.Agreement(sample=per_gender))
