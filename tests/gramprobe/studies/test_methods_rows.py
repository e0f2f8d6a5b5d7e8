"""The methods paragraph describes the model that was exported, and the tools that were used."""

import pkgutil
from types import SimpleNamespace

import pytest
from transformers import GPT2Config, GPT2LMHeadModel

from gramprobe.interventions import kinds
from gramprobe.interventions.specs import plain_spec
from gramprobe.measures.kinds.suite import Suite
from gramprobe.recipes.recipe import Recipe
from gramprobe.reporting.methods import methods_of
from gramprobe.storage.query import Results
from gramprobe.studies.arms import Arm
from gramprobe.studies.definitions import definition
from gramprobe.studies.methods import methods_rows
from tests.gramprobe.reporting.experiments import experiment_rows


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    sizes = {"n_layer": 1, "n_embd": 8, "n_head": 2, "vocab_size": 200}
    network = GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=0, eos_token_id=0))
    network.save_pretrained(folder / "model")
    return folder, network.num_parameters()


def paragraph(folder, suite, file="book.txt", objective="causal", sampled=False, **changed):
    shared = {"corpus": ["/home/me/books"], "tokenizer": None, "lowercase": False}
    shared |= {"objective": objective, "mask_rate": 0.15, "batch_size": 4, "max_length": 16}
    shared |= {"interventions": None, "spoiling": None, "language": None, "reserved": []}
    prepared = SimpleNamespace(tokenizer=range(200), facts=SimpleNamespace(description=""))
    shared |= {"prepared": prepared, "epochs_after": lambda n: n / 250, "encoding": None}
    model = {"optimizer": "adamw", "learning_rate": 3e-3, "endings": 0, "pretrained": None}
    manifest = {"corpus": {"sentences": 1000, "tokens": 9000}, "versions": {}}
    manifest["inputs"] = {"corpus": [[file, "hash"]]}
    config = Recipe({"model": {"init_args": model | {"sampled_softmax": sampled}}})
    runs = [
        SimpleNamespace(
            arm=Arm("x", own.get("interventions", ())),
            data=SimpleNamespace(**shared | own),
            **{"folder": folder, "steps": 500, "seed": 0, "manifest": manifest, "config": config},
        )
        for own in ({}, changed)
    ]
    rows = methods_rows(SimpleNamespace(good=runs[0], runs=runs, measures=[suite]))
    return methods_of(Results([*experiment_rows({"suite/p": {"x": 0}}), *rows])).paragraph


def test_it_gives_the_exported_models_sizes_and_no_path(exported):
    folder, parameters = exported
    text = paragraph(folder, Suite("mine.jsonl"))
    assert f"gpt2, with 1 layer, a hidden size of 8, 2 heads and {parameters:,} parameters" in text
    assert "on books, which gave 1,000 training sentences (9,000 tokens)" in text
    assert "500 steps of 4 sentences of at most 16 tokens (2 passes" in text
    assert "embeddings were tied" in text
    assert "et al." not in text


def test_it_names_a_sampled_softmax_and_untied_embeddings_only_where_they_were_used(tmp_path):
    config = GPT2Config(n_layer=1, n_embd=8, n_head=2, vocab_size=200, tie_word_embeddings=False)
    GPT2LMHeadModel(config).save_pretrained(tmp_path / "model")
    text = paragraph(tmp_path, Suite("x"), sampled=True)
    assert "embeddings were untied" in text and "a sampled softmax (Jean et al., 2015)" in text
    assert "softmax" not in paragraph(tmp_path, Suite("x"), objective="masked", sampled=True)


DEFINED = [
    (
        {"remove": {"regex": r"\bcats?\b"}, "rate": 0.5},
        r"“\bcats?\b” was removed, with a probability of 0.5 for each sentence",
    ),
    ({"remove": {"words": list("abcdefg")}}, "“e” or “f” or “g” was removed"),
    ({"remove": {"words": "lists/cats.txt"}}, "listed in cats.txt"),
    ({"remove": {"pattern": [{"LOWER": "ёж"}]}}, 'spaCy Matcher pattern [{"LOWER": "ёж"}]'),
    (
        {"remove": {"ranked": "a/s.csv", "share": 0.025}},
        "“influence” in s.csv were removed, until 2.5%",
    ),
    ({"replace": {"words": {"cat": "dax", "a": None}}}, "“cat” by “dax” and “a” by nothing"),
    ({"replace": {"regex": "(a) (b)", "by": r"\2 \1"}}, r"“(a) (b)” was replaced by “\2 \1”"),
    (
        {"reorder": {"how": "reverse", "window": 3}},
        "words of each sentence were reversed, within windows of 3",
    ),
    ({"inject": {"file": "wugs.txt", "times": 1000}}, "wugs.txt was added 1,000 times"),
    (
        {"inflect": None},
        "60% of the words tagged ADJ with Number=Sing that have another form for Gender",
    ),
    ({"inflect": {"rule": "adj-gender-collapse", "rate": 0.2}}, "were given the value Masc"),
    ({"function": "os.path.basename"}, "our own code, os.path.basename"),
]


@pytest.mark.parametrize(("given", "words"), DEFINED)
def test_an_arms_definition_has_its_exact_pattern_or_rule(given, words):
    assert words in definition([plain_spec(given)], "")


def test_every_shipped_intervention_has_a_definition_and_it_reaches_the_paragraph(exported):
    shipped = {module.name for module in pkgutil.iter_modules(kinds.__path__)}
    assert shipped == {next(iter(given)) for given, _ in DEFINED}
    steps = [{"reorder": {"how": "reverse"}}, {"control": {"like": []}}]
    text = paragraph(exported[0], Suite("x"), interventions=steps)
    assert "In the arm “x”, the words of each sentence were reversed; then random sentences" in text
    assert definition(steps[:1], "characters reversed").startswith("the characters of")


def test_it_cites_each_method_only_where_it_was_used(exported):
    folder, blimp = exported[0], Suite("data/blimp/transitive.jsonl")
    inflect = {"interventions": [{"reorder": {}}, {"inflect": {}}]}
    masked = paragraph(folder, blimp, objective="masked", **inflect)
    for name in ("Warstadt", "Kallini", "Korobov", "Salazar", "Kauf", "15% of the tokens"):
        assert name in masked
    assert "Patil" not in masked
    assert "Kauf" not in paragraph(folder, Suite("x", within_word=False), objective="masked")
    assert "Korobov" not in paragraph(folder, blimp, file="train.conllu", **inflect)
    annotated = paragraph(folder, blimp, language="xx_own", **inflect)
    assert "the spaCy pipeline xx_own." in annotated
    assert "Korobov" not in annotated
