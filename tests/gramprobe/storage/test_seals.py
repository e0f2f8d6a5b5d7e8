import shutil

import pytest

from gramprobe.storage.seals import SEALS, is_sealed, seal

NAMES = ["results.csv", "parts/0.csv"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out" / "parts").mkdir(parents=True)
    for name in NAMES:
        (tmp_path / "out" / name).write_text("a,1\nb,2\n")
        assert not is_sealed(tmp_path / "out", [name])
        seal(tmp_path / "out", [name])
    return tmp_path / "out"


def test_seals_add_up_and_travel_with_their_folder(folder, tmp_path):
    assert is_sealed(shutil.copytree(folder, tmp_path / "copy"), NAMES)
    assert not is_sealed(tmp_path / "nowhere", NAMES)


@pytest.mark.parametrize("name", [*NAMES, SEALS])
@pytest.mark.parametrize("content", [None, b"", b"a,1\n", b"a,1\nb,3\n", b"[]", b"\xff"])
def test_any_damage_breaks_the_seal_until_it_is_made_again(folder, name, content):
    (folder / name).unlink() if content is None else (folder / name).write_bytes(content)
    assert not is_sealed(folder, NAMES)
    (folder / name).touch()
    seal(folder, NAMES)
    assert is_sealed(folder, NAMES)
