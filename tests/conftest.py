import gc
import os
import shutil
import socket
from pathlib import Path
from types import SimpleNamespace

# Before any library reads them: one thread for each test process, and no network.
os.environ.update(OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false", HF_HUB_OFFLINE="1")
os.environ.update(HF_DATASETS_OFFLINE="1", WANDB_MODE="offline", WANDB_SILENT="true")

import pytest
from filelock import FileLock
from hypothesis import settings

from gramprobe.launching.starter import CAN_FORK, fork
from gramprobe.messages import showing_progress
from lightning_app.process import keep_freed_memory
from tests.support import fit, without_rendering

keep_freed_memory()  # As the program does.
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Run this folder's own tests first. They are long, and at the end would leave a core idle."""
    items.sort(key=lambda item: item.path.parent != Path(__file__).parent)


def pytest_collection_finish():
    """Spare the collector the libraries, which take it a second on each pass, and most passes."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def common(tmp_path_factory):
    """A folder that all test processes share, with the cache in it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "common"
    folder.mkdir(exist_ok=True)
    os.environ["GRAMPROBE_CACHE"] = str(folder / "cache")
    return folder


@pytest.fixture(autouse=True)
def no_leftover_seed():
    os.environ.pop("PL_GLOBAL_SEED", None)


@pytest.fixture(autouse=True)
def progress_shown():
    """As in the program, so that tests find the library's messages on standard error."""
    with showing_progress():
        yield


@pytest.fixture
def blank_figures():
    """For a test that reads no picture, and whose kinds of figure another test draws in full."""
    with without_rendering():
        yield


@pytest.fixture(scope="session")
def starter():
    """Starts the program as a process of its own, without the ten seconds of its imports."""
    if not CAN_FORK:
        pytest.skip("needs Linux")

    def start(words, log, **variables):
        return fork(list(map(str, words)), os.environ | variables, log)

    def two_ranks(words, log, nodes=1):
        """The processes that torchrun starts, with the variables that it sets."""
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
        each = 2 // nodes
        shared |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": str(each), "TORCHELASTIC_RUN_ID": "test"}
        words = [*words, f"--devices={each}", f"--trainer.num_nodes={nodes}"]
        places = [{"RANK": n, "GROUP_RANK": n // each, "LOCAL_RANK": n % each} for n in range(2)]
        return [start(words, log, **shared, **{k: str(v) for k, v in p.items()}) for p in places]

    return SimpleNamespace(start=start, two_ranks=two_ranks)


def made_once(folder, make):
    with FileLock(folder.with_suffix(".lock")):
        if not folder.with_suffix(".made").exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            folder.with_suffix(".made").touch()
    return folder


@pytest.fixture(scope="session")
def corpus(common):
    """The first 600 synthetic sentences."""
    from gramprobe.corpus.synthetic_russian import synthetic_corpus

    lines = synthetic_corpus().read_text("utf-8").splitlines(keepends=True)[:600]
    return made_once(common / "corpus.txt", lambda path: path.write_text("".join(lines), "utf-8"))


def first_sentences(common, count):
    """A treebank of the first sentences of each synthetic split."""
    from gramprobe.corpus.synthetic_russian import synthetic_treebank

    def make(folder):
        folder.mkdir()
        for file in synthetic_treebank().iterdir():
            blocks = file.read_text("utf-8").split("\n\n")[:count]
            (folder / file.name).write_text("\n\n".join(blocks), "utf-8")

    return made_once(common / f"treebank-{count}", make)


@pytest.fixture(scope="session")
def treebank(common):
    return first_sentences(common, 200)


@pytest.fixture(scope="session")
def short_treebank(common):
    """For studies, much of whose time goes to their tests."""
    return first_sentences(common, 110)


@pytest.fixture(scope="session")
def contexts(common):
    """For single runs, which would spend most of their time on a larger agreement test."""
    return first_sentences(common, 20)


@pytest.fixture(scope="session")
def small_run(common, corpus, contexts):
    """A good model after 30 steps, with its offline W&B run."""
    return made_once(
        common / "small", lambda out: fit("good", out, corpus, contexts, "--wandb.mode=offline")
    )


@pytest.fixture(scope="session")
def model(small_run):
    from gramprobe import load_model

    return load_model(small_run, "cpu")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("GRAMPROBE_DATA") or "data")
    names = ("taiga", "rublimp", "rusenteval", "ruslit")
    if missing := [name for name in names if not (folder / name).is_dir()]:
        pytest.skip(
            f"needs real data: set GRAMPROBE_DATA, or `gramprobe fetch {' '.join(missing)}`"
        )
    return folder.resolve()
