"""The public data sets, their sources and licences, and the folder that holds them."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gramprobe.reading.repacking import dialogue_text, join_by_author, keep_members

_RAW = "https://raw.githubusercontent.com"
_TAIGA = f"{_RAW}/UniversalDependencies/UD_Russian-Taiga/r2.7"
_RUBLIMP = f"{_RAW}/RussianNLP/RuBLiMP/bade9d66d5a66eacde51c267e58f408e9d869758/datasets"
_RUSENTEVAL = f"{_RAW}/RussianNLP/RuSentEval/ddcb6e2b879669538281eabe59e94f3530629141/data"
_CLIC = "https://github.com/mahlberg-lab/corpora/archive/64b4590bb73c24ba8994bc23f700a36a1c78866c.tar.gz"
_EWT = f"{_RAW}/UniversalDependencies/UD_English-EWT/15d613d8447b3478787d4c278730a1e48a945efb"
_GERMAN_GSD = f"{_RAW}/UniversalDependencies/UD_German-GSD/297fcf350481058d0737a27f0f8fd03b2eadd67a"
_MULTIBLIMP = "https://huggingface.co/datasets/jumelet/multiblimp/resolve/de923efa8d2483d6b13364ee68e65308e990a991"


def data_folder() -> Path:
    """Return the folder of public data."""
    return Path(os.environ.get("GRAMPROBE_DATA") or "data").expanduser()


def installed(name: str, folder: Path | None = None) -> bool:
    """Tell whether a data set is there. Its folder appears whole, so any file in it will do."""
    return any(((folder or data_folder()) / name).glob("[!.]*"))


@dataclass(frozen=True)
class DataSet:
    """A public data set, and how to get it.

    `files` maps an address to its SHA-256, where one is known. `repack` turns a downloaded file
    into the files of the data set's folder.
    """

    content: str
    licence: str
    files: Mapping[str, str | None]
    repack: Callable[[Path, Path], None] | None = None


CATALOGUE = {
    "ruslit": DataSet(
        "5.6 M words of Russian prose, a file for each author",
        "public domain",
        {
            "https://github.com/d0rj/RusLit/archive/4509680428729da225a73a22008133660f92bb7e.tar.gz": None
        },
        join_by_author,
    ),
    "dialogues": DataSet(
        "film dialogue in Russian, a turn a line",
        "CC0 (Koziev/NLP_Datasets); derived from the Cornell Movie-Dialogs Corpus",
        {
            f"{_RAW}/Koziev/NLP_Datasets/eb1ebeec3ba54446f082025e86a7b3075bf21014/Conversations/Data/cornell_movie_corpus.tar.xz": "93f60f278963dd1687820a6a1807b1f5b371a5b39e79be9b615c1c64707085da"
        },
        dialogue_text,
    ),
    "opensubtitles": DataSet(
        "Russian OpenSubtitles 2018, the sibling paper's main corpus (large)",
        "the terms of OPUS and opensubtitles.org; Lison and Tiedemann 2016",
        {"https://object.pouta.csc.fi/OPUS-OpenSubtitles/v2018/mono/ru.txt.gz": None},
    ),
    "taiga": DataSet(
        "UD Russian Taiga 2.7",
        "CC BY-SA 4.0; annotated by Olga Lyashevskaya and colleagues at HSE",
        {
            f"{_TAIGA}/ru_taiga-ud-train.conllu": "414ac026e383bf95b49c7b5c31f74b2919684fa4a2052676ad51edca6510d210",
            f"{_TAIGA}/ru_taiga-ud-dev.conllu": "2f08ba15c1f3f75378d760bf25c60da2b8b1e65cf1d3be48c81cb5dd59a4af5b",
            f"{_TAIGA}/ru_taiga-ud-test.conllu": "a529924cf317d8e9a681cd5ee423405b320b365bf01a9365143b30da50c245d0",
        },
    ),
    "chilit": DataSet(
        "4.4 M words of English: 71 children's books",
        "public-domain texts, gathered by the CLiC project (Mahlberg et al.)",
        {_CLIC: None},
        keep_members(r"ChiLit/([\w-]+\.txt)", "chilit.tar.xz", "chilit/"),
    ),
    "de19": DataSet(
        "4.5 M words of German: 33 novels",
        "public-domain texts from ELTeC-deu, gathered by the CLiC project (Mahlberg et al.)",
        {_CLIC: None},
        keep_members(r"DE19/([\w-]+\.txt)", "de19.tar.xz", "de19/"),
    ),
    "ewt": DataSet(
        "UD English EWT, dev and test",
        "CC BY-SA 4.0; Silveira et al. 2014 and the annotators named there",
        {
            f"{_EWT}/en_ewt-ud-dev.conllu": "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6",
            f"{_EWT}/en_ewt-ud-test.conllu": "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd",
        },
    ),
    "german-gsd": DataSet(
        "UD German GSD, dev and test",
        "CC BY-SA 4.0; McDonald et al. 2013 and the contributors named there",
        {
            f"{_GERMAN_GSD}/de_gsd-ud-dev.conllu": "00431f2624cbbf66796c097a9303bbc8f8e8ca88ef35c4c5664aa396b2d674c9",
            f"{_GERMAN_GSD}/de_gsd-ud-test.conllu": "bceb8e867ba3ee7f1449d44fb31538d63a514f07e6763e7d9a5ffe794407bed4",
        },
    ),
    "rublimp": DataSet(
        "four of RuBLiMP's sets of minimal pairs, on agreement",
        "Apache-2.0; Taktasheva et al. 2024",
        {
            f"{_RUBLIMP}/np_agreement_gender.csv": "d323b2a91ecfcd7d7fded06db4eb0b6f7c27f7f6f9a63367a1fcf52ae9d775bd",
            f"{_RUBLIMP}/np_agreement_number.csv": "57b4e354fe700b2f45f10426944b0152b37120f16d2abc91b586ac6d4d0afe81",
            f"{_RUBLIMP}/np_agreement_case.csv": "ec203fae329544f7b272f8908480a72021b72993a8a762c8646d25d87449e22e",
            f"{_RUBLIMP}/noun_subj_predicate_agreement_gender.csv": "139336d9bbd47a23d94e50c3be1d72810e495091b59622c09ac460214cd2d25a",
        },
    ),
    "rusenteval": DataSet(
        "three RuSentEval tasks; the sibling paper scores sent_len and obj_gender",
        "Apache-2.0",
        {
            f"{_RUSENTEVAL}/gapping.txt": "dd693a84fda5c0270a25cd23a1577b89a0ef814c336c3343d35172edf4db7d1c",
            f"{_RUSENTEVAL}/sent_len.txt": None,
            f"{_RUSENTEVAL}/obj_gender.txt": None,
        },
    ),
    "ptb-sample": DataSet(
        "NLTK's sample of the Penn Treebank",
        "© LDC 1995, non-commercial use only; Marcus et al.",
        {
            f"{_RAW}/nltk/nltk_data/5db857e6f7df11eabb5e5665836db9ec8df07e28/packages/corpora/treebank.zip": "9da92d76c3666cfb6cddeaed0f7e86b344cce0f0928a286d439e555f19c37399",
        },
    ),
    "gum": DataSet(
        "GUM's English constituency trees (parser output)",
        "see LICENSE.txt inside, partly non-commercial; Zeldes 2017 and the annotators named there",
        {
            "https://github.com/amir-zeldes/gum/archive/72ce5ac14978a324c2fd18d49484e65292cbe316.tar.gz": None
        },
        keep_members(r"(const/\w+\.ptb|splits\.md|LICENSE\.\w+)", "gum-const.tar.xz"),
    ),
    "blimp": DataSet(
        "BLiMP: 67 paradigms of 1,000 English minimal pairs",
        "CC BY 4.0; Warstadt et al. 2020",
        {
            "https://github.com/alexwarstadt/blimp/archive/3e56b06fcabca9b30822fc66435fca6b1aa40bb1.tar.gz": None
        },
        keep_members(r"data/(\w+\.jsonl)", "blimp.tar.xz", "blimp/"),
    ),
    "zorro": DataSet(
        "Zorro: 23 paradigms of English minimal pairs, in a child's vocabulary",
        "MIT; Huebner et al. 2021",
        {
            "https://github.com/phueb/Zorro/archive/3b62dae0615dcc41114010a7ed755413e5e670db.tar.gz": None
        },
        # The sentences in BabyBERTa's vocabulary are those of the paper.
        keep_members(r"sentences/babyberta/([\w-]+\.txt)", "zorro.tar.xz", "zorro/"),
    ),
    "clams": DataSet(
        "CLAMS: agreement in English, German and Russian",
        "Apache-2.0; Mueller et al. 2020",
        {
            "https://github.com/aaronmueller/clams/archive/36b5c9a56ecc51d3eedb6c1a85b805085d631c71.tar.gz": None
        },
        keep_members(r"((?:en|de|ru)_evalset/\w+\.txt)", "clams.tar.xz"),
    ),
    "syntaxgym": DataSet(
        "34 SyntaxGym suites: predictions about the surprisal of regions, in English",
        "MIT; Hu et al. 2020",
        {
            "https://github.com/cpllab/syntactic-generalization/archive/43f1f86b746254406dafc89bd17b9d4976607ef6.tar.gz": None
        },
        keep_members(r"test_suites/json/([\w-]+\.json)", "suites.tar.xz", "syntaxgym/"),
    ),
    "widet": DataSet(
        "WIDET: English sentences with nonce words, to add to a corpus, and their minimal pairs",
        "CC BY 4.0; Oba et al. 2024",
        {
            "https://github.com/nii-cl/widet/archive/1679c351c4988446a44409e0d29736eebbacd9c4.tar.gz": None
        },
        keep_members(r"(data/(?:additional_train|eval)/[\w/]+\.(?:txt|jsonl))", "widet.tar.xz"),
    ),
    **{
        f"multiblimp-{code}": DataSet(
            f"MultiBLiMP's minimal pairs on agreement, in {language}",
            "CC BY 4.0; Jumelet et al. 2026",
            {f"{_MULTIBLIMP}/{code}/data.tsv": None},
        )
        for code, language in {"eng": "English", "deu": "German", "rus": "Russian"}.items()
    },
}
