"""Work that is shared among forks of this process."""

import multiprocessing
import os

import pytest

from gramprobe.errors import UserError
from gramprobe.launching.forking import in_forks
from gramprobe.launching.job import JobCrashed
from gramprobe.launching.starter import CAN_FORK
from gramprobe.messages import caution, gathered_cautions

pytestmark = pytest.mark.skipif(not CAN_FORK, reason="needs Linux")


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr("gramprobe.cores.available_cores", lambda: 2)


def test_results_come_in_order_with_their_cautions():
    def work(number):
        caution(f"Of {number}.")
        return number**2, os.getpid()

    with gathered_cautions() as said:
        squares, processes = zip(*in_forks(work, range(5), 2), strict=True)
    assert (squares, said) == ((0, 1, 4, 9, 16), [f"Of {n}." for n in range(5)])
    assert len(set(processes) - {os.getpid()}) == 2
    assert in_forks(work, [3], 2) == [(9, os.getpid())]


def refuse():
    raise UserError("No good.")


@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [(refuse, UserError, "No good"), (lambda: os._exit(9), JobCrashed, "ended early")],
)
def test_a_fault_is_raised_here_and_leaves_no_fork(fault, error, words):
    before = set(multiprocessing.active_children())
    with pytest.raises(error, match=words):
        in_forks(lambda number: fault() if number == 2 else bytes(1 << 20), range(8), 2)
    assert set(multiprocessing.active_children()) <= before
