"""`spoil --list` and `spoil --audit`."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from gramprobe.errors import UserError
from gramprobe.interventions.inflect.audit import audit_rule
from gramprobe.interventions.inflect.rules import find_rule, shipped_rules
from gramprobe.interventions.inflect.settings import russian_census
from gramprobe.interventions.inflect.spoiler import Spoiler
from gramprobe.results.numbers import with_interval
from gramprobe.stats.intervals import wilson
from gramprobe.treebanks.ud import read_treebank
from lightning_app.output import note_if_synthetic, print_table

_WORDS_SHOWN = 12


def listing(options: Namespace) -> dict[str, Any]:
    rules = []
    for rule in map(find_rule, shipped_rules()):
        entry: dict[str, Any] = {**asdict(rule), "where": dict(rule.where)}
        try:
            spoiler = Spoiler(rule.name, 1, options.seed, options.analyser, [rule.example])
            rules.append(entry | {"spoiled": spoiler.spoil(rule.example)})
        except UserError as refusal:
            rules.append(entry | {"refused": str(refusal)})
    return {"rules": rules}


def show_listing(result: dict[str, Any]) -> None:
    print_table(
        "Shipped rules, each example spoiled at rate 1",
        ("rule", "changes", "rate", "example", "spoiled"),
        (
            [
                *(rule[key] for key in ("name", "description", "rate", "example")),
                rule.get("spoiled", "–"),
            ]
            for rule in result["rules"]
        ),
    )
    print(*(rule["refused"] for rule in result["rules"] if "refused" in rule), sep="\n")


def audit(options: Namespace) -> dict[str, Any]:
    rule = find_rule(options.rule, options.encoding)
    treebank = read_treebank(options.audit, options.encoding)
    russian_census(s.text() for s in treebank.sentences[:2000]).require_russian(options.audit)
    found = audit_rule(rule, treebank, options.analyser)
    if not found.wanted or not found.chosen:
        raise UserError(f"The rule {rule.name} matches no word in {options.audit}.")
    right = sum(found.chosen[part] for part in rule.parts_of_speech)
    shares = {
        "precision": wilson(right, found.chosen.total()),
        "recall": wilson(found.found, found.wanted),
        "misread": wilson(found.misread, max(found.found, 1)),
    }
    return {
        "rule": rule.name,
        **{name: share.value for name, share in shares.items()},
        "intervals": {name: asdict(share) for name, share in shares.items()},
        "chosen": dict(found.chosen.most_common()),
        "wrongly_chosen": dict((+found.wrongly_chosen).most_common(_WORDS_SHOWN)),
        "missed": dict((+found.missed).most_common(_WORDS_SHOWN)),
        "synthetic": treebank.synthetic,
    }


def show_audit(result: dict[str, Any]) -> None:
    meanings = {
        "precision": "words that it can change whose gold part of speech is the rule's",
        "recall": "gold words of its kind, with another form, that it can change",
        "misread": "those last whose present value it gets wrong",
    }
    print_table(
        f"The rule {result['rule']} against gold annotation",
        ("measure", "share [95% interval]", "of", "meaning"),
        ((m, with_interval(s), f"{s['n']:,}", meanings[m]) for m, s in result["intervals"].items()),
    )
    for key, title in (("chosen", "Chosen"), ("wrongly_chosen", "Wrongly"), ("missed", "Missed")):
        print(f"{title}: " + (", ".join(f"{x} {n:,}" for x, n in result[key].items()) or "none"))
    note_if_synthetic(result)
