"""Run the ablations side by side, a process for each slot."""

import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import Any

import torch
from tqdm import tqdm

from gramprobe.lifetime import end_with_parent
from lightning_app.rh.ablation import Ablation
from lightning_app.slots import Slot

_SAVING_SECONDS = 20


def carry_out(pending: Sequence[Ablation], slots: Sequence[Slot]) -> None:
    with tqdm(total=len(pending), desc="Probes", unit="probe", disable=not pending) as bar:
        if len(slots) == 1:
            for ablation in pending:
                ablation.carry_out()
                bar.update()
            return
        context = multiprocessing.get_context("spawn")
        free = context.SimpleQueue()
        for slot in slots:
            free.put(slot)
        with ProcessPoolExecutor(len(slots), context, _take_slot, (free,)) as pool:
            try:
                for finished in as_completed([pool.submit(_in_worker, a) for a in pending]):
                    finished.result()
                    bar.update()
            except (KeyboardInterrupt, SystemExit):
                _stop_workers()
                raise
            finally:
                pool.shutdown(cancel_futures=True)


def _in_worker(ablation: Ablation) -> None:
    try:
        ablation.carry_out()
    except SystemExit:  # The probe has saved, and the pool would hand this worker another.
        os._exit(1)


def _stop_workers() -> None:
    workers = multiprocessing.active_children()
    for worker in workers:
        worker.terminate()
    for worker in workers:
        worker.join(_SAVING_SECONDS)
        worker.kill()


def _take_slot(free: Any) -> None:
    end_with_parent()
    slot = free.get()
    torch.set_num_threads(slot.threads)
    if slot.gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = slot.gpus[0]
