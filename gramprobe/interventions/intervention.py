"""The `Intervention` seam: whatever decides what becomes of a corpus's sentences."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Protocol

from gramprobe.errors import UserError
from gramprobe.interventions.inflect.census import Census
from gramprobe.languages.annotated_words import Annotated, words_of
from gramprobe.storage.hashing import text_number


class Sentence(str):
    """A sentence's text, which also knows where it stands.

    Attributes:
        place: Its number in the unchanged corpus. An added one has that of the one before it.
        copy: 0 for the corpus's own sentence, and another number for each added one.
        annotation: Its words' annotation as JSON, while that still fits the text.
        ids: Its tokens, once they have been reordered and so spell no text.
        decoded: Those tokens joined as well as the tokenizer can.
        fragment_of: For an added line, the keys of the longer sentences of its file that it is part of.
        stream: The seed and the intervention that is deciding about it.
    """

    # Slots are quicker to fill, and a corpus has millions of sentences.
    __slots__ = ("__dict__", "annotation", "copy", "ids", "place")
    place: int
    copy: int
    annotation: str | None
    ids: list[int] | None
    decoded: str | None = None
    fragment_of: frozenset[int] = frozenset()
    stream: str = ""

    def __new__(
        cls,
        text: str,
        place: int = 0,
        copy: int = 0,
        annotation: str | None = None,
        ids: list[int] | None = None,
    ) -> "Sentence":
        """Make the text a sentence of this place."""
        sentence = str.__new__(cls, text)
        sentence.place, sentence.copy, sentence.annotation = place, copy, annotation
        sentence.ids = ids
        return sentence

    @property
    def words(self) -> list[Annotated]:
        """Its words, each with a `form`, `lemma`, `upos`, `features`, `head` and `relation`."""
        if self.annotation is None:
            raise UserError(
                "The sentence has no annotation. Give a function `annotated: true`, or a class "
                "`needs_annotation = True`."
            )
        return words_of(self.annotation)

    @property
    def random(self) -> Random:
        """A new generator, whose numbers depend on the seed and the sentence's place alone."""
        return Random(self.number())

    def number(self, purpose: str = "") -> int:
        """Give a uniform 63-bit number, which is a hash of the seed and the sentence's place."""
        return text_number(f"{self.stream} {purpose} {self.place} {self.copy}")

    def is_drawn(self, rate: float) -> bool:
        """Tell whether the sentence is among a share of all. A higher rate draws a superset."""
        return rate == 1 or self.number("rate") < rate * (1 << 63)


@dataclass(frozen=True)
class Setting:
    """What an intervention may know before the corpus is read.

    Attributes:
        language: The experiment's annotator, if it names one.
        is_conllu: Whether the corpus comes with its own annotation.
    """

    seed: int = 0
    language: str | None = None
    is_conllu: bool = False
    encoding: str | None = None
    paradigms: str | None = None


@dataclass(frozen=True)
class Corpus:
    """The training text, as it reaches one intervention.

    Attributes:
        sentences: Goes through the sentences, as the interventions before this one leave them.
        places: How many sentences the unchanged text has.
        scratch: A folder for what a survey finds.
        tokenizer: Gives the definition of the run's tokenizer, as JSON.
    """

    sentences: Callable[[], Iterator[Sentence]]
    places: int
    scratch: Path
    tokenizer: Callable[[], str]


@dataclass
class Portion:
    """Some consecutive places of a corpus, and the words that were counted in them."""

    places: range
    census: Census = field(default_factory=Census)


class Intervention(Protocol):
    """Changes a corpus sentence by sentence. A study gives it a `rate`, and keeps the lockstep.

    An intervention may also have:

    - `description`, a phrase that says what it does;
    - `needs_annotation = True`, so that each sentence has its `words`;
    - `needs_control = True` or `keeps_annotation = True`, if it returns each sentence as it is or
      not at all. Its control arm then needn't run it, and later interventions can use the annotation;
    - `prepare(setting)`, which is called before any work, to read and refuse its input;
    - `survey(corpus)`, which is called before the first change, for a pass over the whole text.
    """

    def change(self, sentence: Sentence) -> str | None:
        """Give the sentence's new text, or None to remove it. Draw from `sentence.random`."""
