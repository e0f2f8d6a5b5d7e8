"""How runs that train side by side share the machine.

Nothing here runs on a card. A process that has done so holds the card until it ends, and in
exclusive mode its jobs could then not have it.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gramprobe.cores import available_cores, threads_for
from gramprobe.errors import UserError
from gramprobe.launching.cluster import Cluster
from gramprobe.launching.sharing import runs_that_fit
from gramprobe.messages import caution
from gramprobe.recipes.recipe import Recipe
from gramprobe.storage.manifest import read_manifest

_MOST_ON_A_DEVICE = 8
# With these, a process would take itself for a rank of the run that its parent belongs to.
_RANK_VARIABLES = {
    *("RANK", "LOCAL_RANK", "NODE_RANK", "GROUP_RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"),
    *("TORCHELASTIC_RUN_ID", "TORCHELASTIC_USE_AGENT_STORE", "SLURM_STEP_NUM_TASKS"),
}


@dataclass(frozen=True)
class Slot:
    """A share of a machine that trains one run at a time.

    Attributes:
        threads: How many threads each of the run's processes may use.
        accelerator: `cpu`, `cuda` or `mps`.
        devices: How many devices the run has.
        cards: Its CUDA cards, as `CUDA_VISIBLE_DEVICES` names them. SLURM chooses its own.
    """

    threads: int
    accelerator: str = "cpu"
    devices: int = 1
    cards: tuple[str, ...] = ()

    @property
    def arguments(self) -> list[str]:
        """The flags that put a run on the slot's devices, whatever its config says."""
        keys = {"accelerator": self.accelerator, "devices": self.devices, "num_nodes": 1}
        return [f"--trainer.{key}={value}" for key, value in keys.items()]

    def within(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Give the environment that keeps a new process within the slot, as a run of its own."""
        kept = {name: value for name, value in environment.items() if name not in _RANK_VARIABLES}
        cards = {"CUDA_VISIBLE_DEVICES": ",".join(self.cards)} if self.cards else {}
        return kept | cards | {"OMP_NUM_THREADS": str(self.threads)}


def accelerator_kind(asked: str | None = None) -> str:
    """Give `cpu`, `cuda` or `mps` for a `trainer.accelerator` or a device's name."""
    kind = str(asked or "auto").partition(":")[0]
    if kind not in ("auto", "gpu", "cpu", "cuda", "mps"):
        raise UserError(f"Cannot use the device {asked}. Give cpu, cuda, cuda:N or mps.")
    if kind == "gpu":
        import torch

        return "mps" if torch.backends.mps.is_available() else "cuda"
    return ("cuda" if _visible_cards() else "cpu") if kind == "auto" else kind


def _visible_cards() -> list[str]:
    """Name the CUDA cards that this process was given."""
    import torch

    # It also counts cards that PyTorch can't start, which are then refused with the remedy.
    present = torch.cuda.device_count()
    given = os.environ.get("CUDA_VISIBLE_DEVICES")
    return given.replace(" ", "").split(",")[:present] if given else list(map(str, range(present)))


def even_count(runs: int) -> int | None:
    """Give the number of runs at once at which they end soonest on a CPU of few cores.

    Three runs end sooner together on two cores than two and then one do.
    """
    if (cores := available_cores()) > _MOST_ON_A_DEVICE:
        return None

    def core_time(count: int) -> int:
        """Count the work, with the cores that the last round leaves idle."""
        return runs + (max(cores - runs % count, 0) if runs % count else 0)

    return min(range(cores, cores + cores // 2 + 1), key=core_time)


def slots(
    devices: int | None,
    runs: int,
    accelerator: str | None = None,
    *,
    cpu_slots: int | None = None,
    folders: Sequence[Path] = (),
    cluster: Cluster | None = None,
    recipe: Recipe | None = None,
) -> list[Slot]:
    """Share the machine, or a cluster, equally among runs.

    Args:
        devices: The GPUs to use in all; on a CPU, the runs to train at once. With none, all GPUs,
            and runs of a small model share them. A run gets more than one only if this asks for
            more GPUs than there are runs.
        runs: How many runs there are, finished or not.
        accelerator: The recipe's `trainer.accelerator`, or one card as `cuda:N`.
        cpu_slots: The runs at once on a CPU of several cores. With none, one a core, up to 8.
        folders: The folders of runs that will be compared. The number of GPUs changes the dropout
            noise, so all get as many as the first of them began with.
        cluster: What each run asks of a scheduler, which then decides the kind of device.
        recipe: What the runs train. A card that lacks its precision or its compiler is refused.
    """
    runs, begun = max(runs, 1), _gpus_begun_with(folders)
    if cluster:
        _require_same_gpus(begun, cluster.gpus, f"Set `cluster.gpus` to {begun}.")
        accelerator = "cuda" if cluster.gpus else "cpu"
        if cluster.scheduler == "slurm":
            each = cluster.gpus or 1
            return [Slot(max(cluster.cores // each, 1), accelerator, each)] * runs
    kind = accelerator_kind(accelerator)
    if kind == "cpu":
        # Small models use a core each far better than they share several.
        usual = min(available_cores(), _MOST_ON_A_DEVICE)
        count = min(devices or (cpu_slots if cpu_slots and usual > 1 else usual), runs)
        return [Slot(cluster.cores if cluster else threads_for(count))] * count
    cards = _cards(kind, str(accelerator).partition(":")[2], devices, recipe or Recipe())
    if kind == "mps":
        return [Slot(threads_for(1), kind)]
    each = cluster.gpus if cluster else begun or max((devices or 0) // runs, 1)
    if cluster and each > len(cards):
        raise UserError(f"`cluster.gpus` is {each}, and the study has {len(cards)} here.")
    _require_same_gpus(begun, min(each, len(cards)), f"Continue with at least {begun} GPUs.")
    count = min(len(cards) // each, runs)
    shares = [tuple(cards[at * each : (at + 1) * each]) for at in range(count)]
    if recipe and count < runs and each == 1 and not (devices or cluster):
        fitting = min(runs_that_fit(recipe, _visible_cards().index(card)) for card in cards)
        on_a_card = min(fitting, max(available_cores() // count, 1), _MOST_ON_A_DEVICE)
        shares = (shares * on_a_card)[:runs]
    return [Slot(threads_for(len(shares) * each), kind, each, share) for share in shares]


def _cards(kind: str, index: str, devices: int | None, recipe: Recipe) -> list[str]:
    """Name the GPUs to use, and refuse too many, or one that can't train the recipe."""
    from gramprobe.models.devices import choose_device, require_usable

    choose_device(f"{kind}:{index}" if index else kind)
    cards = _visible_cards() if kind == "cuda" else [kind]
    places = [int(index)] if index else range(len(cards))
    if (devices or 0) > len(places):
        raise UserError(f"--devices asks for {devices} GPUs, and this machine has {len(places)}.")
    precision, compiled = str(recipe.get("trainer.precision")), recipe.get("model.compiled")
    for at in places[: devices or None]:
        require_usable(choose_device(f"{kind}:{at}"), precision, compiled in (True, "true"))
    return [cards[at] for at in places[: devices or None]]


def _gpus_begun_with(folders: Sequence[Path]) -> int | None:
    """Give the number of GPUs that some of the runs have trained on, if others are still to train."""
    counts, all_finished = set(), True
    for folder in folders:
        all_finished &= bool((read_manifest(folder, "run") or {}).get("finished"))
        if any(folder.glob("checkpoints/*.ckpt")) and (folder / "config.yaml").exists():
            stored = Recipe.load([str(folder / "config.yaml")])
            if stored.get("trainer.accelerator") == "cuda":
                counts.add(stored.get("trainer.devices"))
    numbers = sorted(count for count in counts if isinstance(count, int))
    if len(numbers) > 1:
        caution(
            f"The runs have trained on different numbers of GPUs ({', '.join(map(str, numbers))}), "
            "so their dropout noise differs. To keep them in lockstep, train them in a new folder."
        )
    return numbers[0] if numbers and not all_finished else None


def _require_same_gpus(begun: int | None, now: int, remedy: str) -> None:
    """Refuse to go on with another number of processes for each run."""
    if begun and begun != max(now, 1):
        raise UserError(
            f"The runs began on {begun} GPU(s) each and would now have {now}, which would change "
            f"their dropout noise. {remedy} Or give another --out."
        )
