import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("megabytes", [0, 100])
def test_a_sides_peak_memory_is_its_own_and_not_its_parents(megabytes):
    _held_by_the_parent = b"x" * (200 << 20)
    program = f"from benchmarks.turns import peak_mb; b'x' * ({megabytes} << 20); print(peak_mb())"
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    peak = subprocess.check_output([sys.executable, "-c", program], env=environment)
    assert megabytes < float(peak) < megabytes + 50
