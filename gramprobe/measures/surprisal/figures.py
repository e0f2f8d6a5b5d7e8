"""Result rows from words' surprisals: means by condition and by region, and the first profiles."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from gramprobe.measures.surprisal.stimuli import Stimulus
from gramprobe.results.files import Row

# Each stimulus with the bits of its words.
Scored = Sequence[tuple[Stimulus, Sequence[float | None]]]
PROFILES, PROFILE_WORDS = 8, 30
_ROUNDING_BITS = 1e-4  # The same words differ by less from batch to batch.


def surprisal_rows(scored: Scored) -> Iterator[Row]:
    """Give one model's mean bits per word and per region, and the words of the first items."""
    by_condition = defaultdict(list)
    for stimulus, bits in scored:
        by_condition[stimulus.label("condition")].append((stimulus, bits))
    yield _per_word(scored)
    for condition, own in by_condition.items():
        if condition:
            yield {**_per_word(own), "task": f"surprisal/{condition}", "condition": condition}
    yield from _per_region(scored)
    yield from _profiles(scored)


def _estimate(sums: Sequence[float], counts: Sequence[int]) -> Row:
    """Give Σ sums / Σ counts with Student's interval over texts, or none if they don't vary.

    An experiment has few items, and for those a bootstrap's interval is too narrow.
    """
    from scipy.stats import sem, t

    value = sum(sums) / sum(counts)
    row = {"value": value, "low": None, "high": None, "n": len(sums)}
    residuals = (np.array(sums) - value * np.array(counts)) / np.mean(counts)
    if np.ptp(residuals) > _ROUNDING_BITS:
        half = float(t.ppf(0.975, len(sums) - 1) * sem(residuals))
        row |= {"low": max(value - half, 0.0), "high": value + half}
    return row


def _per_word(scored: Scored) -> Row:
    """Give the mean surprisal of a word."""
    kept = [[word for word in bits if word is not None] for _, bits in scored]
    estimate = _estimate(list(map(sum, kept)), list(map(len, kept)))
    return {"task": "surprisal", "metric": "bits_per_word", **estimate}


def _region_order(scored: Scored) -> list[str]:
    """List the regions that have words, in the order of the sentence with the most regions."""
    orders = sorted((stimulus.regions for stimulus, _ in scored), key=len, reverse=True)
    worded = {name for stimulus, _ in scored for name in stimulus.word_regions}
    names = list(dict.fromkeys(name for order in orders for name in order if name in worded))
    return sorted(names, key=int) if all(name.isdecimal() for name in names) else names


def _per_region(scored: Scored) -> Iterator[Row]:
    """Give each region's summed surprisal in each condition, as a mean over the items that have it."""
    sums, order = defaultdict(list), _region_order(scored)
    for stimulus, bits in scored:
        own: defaultdict[str, float] = defaultdict(float)
        for region, word in zip(stimulus.word_regions, bits, strict=True):
            if stimulus.regions and word is not None:
                own[region] += word
        for region, total in own.items():
            sums[stimulus.label("condition"), region].append(total)
    for (condition, region), totals in sums.items():
        place = {"condition": condition, "region": region, "rank": order.index(region) + 1}
        estimate = _estimate(totals, [1] * len(totals))
        yield {"task": "surprisal/regions", "metric": "region_bits", **place, **estimate}


def _profiles(scored: Scored) -> Iterator[Row]:
    """Give the first words of the first items, ranked so that conditions' regions start together."""
    items = defaultdict(list)
    seen: Counter[tuple[str, ...]] = Counter()
    for stimulus, bits in scored:
        # Without a column `item`, the nth sentences of the conditions belong together.
        item, condition = stimulus.label("item"), stimulus.label("condition")
        seen[item, condition] += 1
        nth = seen[item, condition]
        items[f"{item} ({nth})" if item and nth > 1 else item or str(nth)].append((stimulus, bits))
    for item, own in list(items.items())[:PROFILES]:
        order = _region_order(own) or [""]
        widths = [max(s.word_regions.count(region) for s, _ in own) for region in order]
        for stimulus, bits in own:
            ranks = dict(zip(order, accumulate(widths, initial=0), strict=False))
            place = {"item": item, "condition": stimulus.label("condition")}
            words = zip(stimulus.text.split(" "), stimulus.word_regions, bits, strict=True)
            for word, region, value in words:
                ranks[region] += 1
                if ranks[region] <= PROFILE_WORDS:
                    shown = {"rank": ranks[region], "text": word, "value": value}
                    yield {"task": "surprisal/words", "metric": "word_bits", **place, **shown}
