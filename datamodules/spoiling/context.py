"""Choose among a Russian word's readings by its neighbours."""

from collections.abc import Sequence

from datamodules.spoiling.russian import Reading

# Each word's readings, and None where punctuation stands between two words.
Words = Sequence[Sequence[Reading] | None]

_AGREEING = ("Case", "Number", "Gender")
_REACH = 4
_LEAST_SCORE = 0.01
# The share of a word's probability that makes it an adjective, with and without a noun to agree with.
_SHARE_WITH_NOUN, _SHARE_ALONE = 0.15, 0.8


def agree(modifier: Reading, noun: Reading) -> bool:
    ours, theirs = modifier.features, noun.features
    return "Case" in ours and all(
        ours[name] == theirs[name]
        for name in (*_AGREEING, "Animacy")
        if name in ours and name in theirs
    )


def _is_modifier(reading: Reading) -> bool:
    return not reading.tags.isdisjoint(("ADJF", "PRTF"))


def _nouns(readings: Sequence[Reading]) -> list[Reading]:
    return [r for r in readings if r.part_of_speech == "NOUN" and r.score >= _LEAST_SCORE]


def adjective_at(words: Words, at: int, is_capitalised: bool) -> Reading | None:
    """Its reading as an adjective, unless it may well be a determiner, noun, name or adverb."""
    own = words[at] or ()
    adjectives = [
        r for r in own if r.part_of_speech == "ADJ" and r.tags.isdisjoint(("Apro", "Fixd"))
    ]
    if not adjectives or "Apro" in own[0].tags:
        return None
    total = sum(reading.score for reading in own)
    share = sum(reading.score for reading in adjectives) / total
    if share >= _SHARE_WITH_NOUN and not own[0].tags & {"PRTF", "NPRO", "NUMR"}:
        for later in words[at + 1 : at + 1 + _REACH]:
            pairs = [(a, n) for a in adjectives for n in _nouns(later or ()) if agree(a, n)]
            if pairs:
                return max(pairs, key=lambda pair: pair[0].score * pair[1].score)[0]
            if later and not (_is_modifier(later[0]) or later[0].tags & {"CONJ", "ADVB", "PRCL"}):
                break
    could_be_noun = "ADJF" in adjectives[0].tags and any("NOUN" in r.tags for r in own)
    is_name = is_capitalised and at > 0 and bool(words[at - 1])
    is_guessed = (
        len(adjectives[0].analysis.methods_stack) > 1 and "-" not in adjectives[0].analysis.word
    )
    is_doubtful = could_be_noun or is_name or is_guessed or "Poss" in adjectives[0].tags
    return adjectives[0] if share >= _SHARE_ALONE and not is_doubtful else None


def phrase_at(words: Words, at: int) -> tuple[Reading, dict[int, Reading]] | None:
    """A noun's reading, and by their places those of the modifiers just before it that agree."""
    own = words[at] or ()
    if not own or own[0].part_of_speech != "NOUN":
        return None
    phrases = []
    for noun in _nouns(own) or own[:1]:
        modifiers: dict[int, Reading] = {}
        for place in range(at - 1, -1, -1):
            before = words[place] or ()
            agreeing = [r for r in before if _is_modifier(r) and agree(r, noun)]
            if not agreeing or before[0].part_of_speech == "NOUN":
                break
            modifiers[place] = agreeing[0]
        phrases.append((noun, modifiers))
    return max(phrases, key=lambda phrase: len(phrase[1]))
