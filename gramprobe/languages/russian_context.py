"""Choose among a Russian word's readings by its neighbours."""

from collections.abc import Sequence

from gramprobe.languages.russian import Reading

# Each word's readings, and None where punctuation stands between two words.
Words = Sequence[Sequence[Reading] | None]

_AGREEING = ("Case", "Number", "Gender")
_REACH = 4
_LEAST_SCORE = 0.01
# The share of a word's probability that makes it an adjective, with and without a word to agree with.
_SHARE_WITH_NOUN, _SHARE_ALONE = 0.15, 0.85


def agree(modifier: Reading, noun: Reading) -> bool:
    """Tell whether a declined modifier agrees with a noun in all that both of them show."""
    ours, theirs = modifier.features, noun.features
    return "Case" in ours and all(
        ours[name] == theirs[name]
        for name in (*_AGREEING, "Animacy")
        if name in ours and name in theirs
    )


def _is_modifier(reading: Reading) -> bool:
    """Tell whether a reading is a full adjective or a full participle."""
    return not reading.tags.isdisjoint(("ADJF", "PRTF"))


def _nouns(readings: Sequence[Reading]) -> list[Reading]:
    """Keep the readings that are nouns, and not very unlikely."""
    return [r for r in readings if r.part_of_speech == "NOUN" and r.score >= _LEAST_SCORE]


def adjective_at(words: Words, at: int, is_capitalised: bool) -> Reading | None:
    """Read a word as an adjective, unless it may well be a determiner, noun, name or adverb."""
    own = words[at] or ()
    adjectives = [r for r in own if r.part_of_speech == "ADJ" and not r.tags & {"Apro", "Fixd"}]
    if not adjectives or "Apro" in own[0].tags:
        return None
    best, share = adjectives[0], sum(r.score for r in adjectives) / sum(r.score for r in own)
    may_be_name = is_capitalised and at > 0 and bool(words[at - 1])
    if may_be_name and own[0].part_of_speech == "NOUN":
        return None
    if "ADJS" in best.tags:
        if "neut" in best.tags:  # Spelled like the adverb.
            is_likely = share >= _SHARE_WITH_NOUN and not own[0].tags & {"PRTS", "PRCL", "CONJ"}
            return best if is_likely and _is_predicate_of_neuter(words, at) else None
        return best if share >= _SHARE_ALONE and not may_be_name else None
    if share >= _SHARE_WITH_NOUN and not own[0].tags & {"PRTF", "NPRO", "NUMR"}:
        for later in words[at + 1 : at + 1 + _REACH]:
            pairs = [(a, n) for a in adjectives for n in _nouns(later or ()) if agree(a, n)]
            if pairs:
                return max(pairs, key=lambda pair: pair[0].score * pair[1].score)[0]
            if later and not (_is_modifier(later[0]) or later[0].tags & {"CONJ", "ADVB", "PRCL"}):
                break
    is_guessed = len(best.analysis.methods_stack) > 1 and "-" not in best.analysis.word
    is_doubtful = may_be_name or is_guessed or "Poss" in best.tags
    return best if share >= _SHARE_ALONE and not is_doubtful else None


def _is_predicate_of_neuter(words: Words, at: int) -> bool:
    """Tell whether a word follows a neuter subject, as in «это очень важно».

    No word may follow that an adverb could modify.
    """
    after = words[at + 1] if at + 1 < len(words) else None
    if after and after[0].tags & {"VERB", "ADJF", "ADJS", "PRTF", "PRTS", "ADVB", "GRND"}:
        return False
    for before in reversed(words[max(at - _REACH, 0) : at]):
        if not before:
            break
        if any({"neut", "nomn"} <= r.tags and r.tags & {"NOUN", "NPRO"} for r in before):
            return True
        if not before[0].tags & {"ADVB", "PRCL"} and before[0].analysis.normal_form != "быть":
            break
    return False


def phrase_at(words: Words, at: int) -> tuple[Reading, dict[int, Reading]] | None:
    """Read a word as a noun, with the agreeing modifiers just before it by their places."""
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
