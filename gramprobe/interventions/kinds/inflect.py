"""The intervention `inflect`: a spoiling rule as one step of an arm."""

from collections.abc import Iterable, Iterator
from itertools import islice

from gramprobe.arguments import BadArgument, text
from gramprobe.errors import UserError
from gramprobe.interventions.inflect.census import Census
from gramprobe.interventions.inflect.rules import PAPER_RULE
from gramprobe.interventions.inflect.slots import Line
from gramprobe.interventions.inflect.spoiling import SPOILING_VERSION, Spoiling, russian_census
from gramprobe.interventions.intervention import Corpus, Portion, Sentence, Setting
from gramprobe.languages.analyser import dictionary_version

_SAMPLE = 2000


class Inflect:
    """Gives words a wrong form, by a rule.

    Args:
        rule: A shipped rule's name, or a YAML file.
        rate: The share of the words that it can change which it does. With none, the rule's own.
        paradigms: A UniMorph table. With none, forms come from the annotated corpus.
        analyser: For Russian plain text, pymorphy3 or pymorphy2.
    """

    path_arguments = ("rule", "paradigms")

    def __init__(
        self,
        rule: str = PAPER_RULE,
        rate: float | None = None,
        paradigms: str | None = None,
        analyser: str = "pymorphy3",
    ) -> None:
        self._rule, self._rate = text("rule", rule), rate
        self._paradigms, self._analyser = paradigms, analyser

    def prepare(self, setting: Setting) -> None:
        """Read the rule. Russian plain text goes by the analyser, and any other by annotation."""
        paradigms = self._paradigms or setting.paradigms
        is_annotated = setting.is_conllu or setting.language not in (None, "natasha")
        self.needs_annotation = self.keeps_annotation = is_annotated
        try:
            self.spoiling = Spoiling.of(
                self._rule, self._rate, setting.seed, self._analyser, paradigms, setting.encoding
            )
            self.spoiling.check(is_annotated)
        except UserError as error:
            raise BadArgument(str(error), "rule") from None
        spoiling = self.spoiling
        versions = [SPOILING_VERSION, dictionary_version(self._analyser)]
        self.identity = [spoiling.rule.description, spoiling.rate, spoiling.hashes(), *versions]
        self.description, self.is_null = spoiling.description, not spoiling.rate

    def survey(self, corpus: Corpus) -> None:
        """Gather the forms, and refuse plain text that the Russian analyser can't read."""
        if not self.needs_annotation:
            sample = islice(corpus.sentences(), 0, None, corpus.places // _SAMPLE + 1)
            census = russian_census(sentence[:1000] for sentence in sample)
            if census.counts["words"] and (cause := census.why_not_russian()):
                raise UserError(
                    f"The corpus is not Russian: {cause}. To inflect another language, name its "
                    "spaCy pipeline, as in `language: de_core_news_sm`, or give it as CoNLL-U."
                )
        self.spoiling = self.spoiling.surveyed(
            lambda: _lines(corpus.sentences()), self.needs_annotation, corpus.scratch
        )

    def change_all(self, sentences: list[Sentence], portion: Portion) -> list[Sentence]:
        """Spoil the sentences, and count the words that were met."""
        lines = list(_lines(sentences))
        if self.needs_annotation:
            lines, census = self.spoiling.spoil_annotated(lines)
            changed = [
                Sentence(line.text, old.place, old.copy, line.annotation)
                for old, line in zip(sentences, lines, strict=True)
            ]
        else:
            texts, census = self.spoiling.spoil_lines(lines)
            changed = [
                old if text == old and not old.annotation else Sentence(text, old.place, old.copy)
                for old, text in zip(sentences, texts, strict=True)
            ]
        portion.census.add(census)
        return changed

    def closing_note(self, census: Census) -> str | None:
        """Say why the rule matched no word, if it didn't."""
        return self.spoiling.why_no_match(census)


def _lines(sentences: Iterable[Sentence]) -> Iterator[Line]:
    """Number the sentences by their places. An added one has a number of its own."""
    return (Line(each.copy or each.place, str(each), each.annotation) for each in sentences)
