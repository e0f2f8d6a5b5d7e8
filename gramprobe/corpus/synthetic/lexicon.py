"""The grammar's words, and their forms with UD features."""

from dataclasses import dataclass
from functools import cache

from gramprobe.languages.analyser import load_analyser

BEINGS = """мальчик художник сосед доктор гость друг кот писатель студент солдат девочка собака сестра
    кошка женщина соседка птица бабушка лошадь подруга чудовище существо""".split()  # noqa: SIM905
THINGS = """стол журнал ключ камень портрет чемодан нож билет книга лампа картина сумка газета чашка
    шляпа коробка письмо яблоко зеркало кольцо платье кресло одеяло блюдо ведро
    колесо""".split()  # noqa: SIM905
PLACES = """город парк магазин театр музей школа деревня комната больница библиотека здание село
    училище""".split()  # noqa: SIM905
ADJECTIVES = """новый старый красивый большой маленький белый чёрный странный хороший плохой важный
    простой тихий серый известный обычный добрый умный сильный высокий""".split()  # noqa: SIM905
ADVERBS = ("ежедневно", "часто", "редко", "снова", "быстро", "медленно", "тоже")
# Imperfective and perfective.
TRANSITIVE = (
    ("видеть", "увидеть"),
    ("покупать", "купить"),
    ("брать", "взять"),
    ("получать", "получить"),
    ("терять", "потерять"),
    ("рисовать", "нарисовать"),
    ("прятать", "спрятать"),
    ("выбирать", "выбрать"),
)
MOTION = (("ходить", "пойти"), ("ездить", "поехать"), ("приходить", "прийти"))
INTRANSITIVE = (("работать", "поработать"), ("гулять", "погулять"), ("отдыхать", "отдохнуть"))
PRONOUNS = {
    "я": ("1per", "sing", "masc"),
    "ты": ("2per", "sing", "femn"),
    "он": ("3per", "sing", "masc"),
    "она": ("3per", "sing", "femn"),
    "мы": ("1per", "plur", "masc"),
    "вы": ("2per", "plur", "masc"),
    "они": ("3per", "plur", "masc"),
}

_UPOS = {"NOUN": "NOUN", "ADJF": "ADJ", "INFN": "VERB"}
_FEATURES = {
    "Animacy": {"anim": "Anim", "inan": "Inan"},
    "Aspect": {"impf": "Imp", "perf": "Perf"},
    "Case": {"nomn": "Nom", "gent": "Gen", "datv": "Dat", "accs": "Acc", "ablt": "Ins"}
    | {"loct": "Loc"},
    "Gender": {"masc": "Masc", "femn": "Fem", "neut": "Neut"},
    "Number": {"sing": "Sing", "plur": "Plur"},
    "Person": {"1per": "1", "2per": "2", "3per": "3"},
    "Tense": {"past": "Past", "pres": "Pres", "futr": "Fut"},
}
_MARKED = {"Supr", "Infr", "Arch", "Abbr", "Erro", "Dist", "V-oy", "V-ey", "V-be", "V-bi"}


@dataclass(frozen=True)
class Form:
    """An inflected word, with the analyser's tags."""

    text: str
    lemma: str
    upos: str
    tags: frozenset[str] = frozenset()

    @property
    def features(self) -> str:
        """The tags as a CoNLL-U cell of features."""
        named = [
            f"{feature}={value}"
            for feature, values in _FEATURES.items()
            for tag, value in values.items()
            if tag in self.tags
        ]
        return "|".join(named) or "_"


@cache
def inflect(lemma: str, part_of_speech: str, *tags: str) -> Form:
    """Return the plain form of a lemma that has all these tags."""
    analyses = load_analyser().parse(lemma)
    entry = next(a for a in analyses if a.normal_form == lemma and part_of_speech in a.tag)
    wanted = {"VERB" if part_of_speech == "INFN" else part_of_speech, *tags}
    form = next(f for f in entry.lexeme if wanted <= f.tag.grammemes - _MARKED)
    return Form(form.word, lemma, _UPOS[part_of_speech], frozenset(form.tag.grammemes))
