"""Refuse a GPU that can't do what is asked, with the remedy."""

import torch

from gramprobe.errors import UserError

_BFLOAT16_FROM = 8  # Ampere. Older cards only emulate it, slowly.


def require_usable(device: torch.device, precision: str = "32-true") -> None:
    if device.type != "cuda" or torch.version.hip:
        return
    name = torch.cuda.get_device_name(device)
    major, minor = torch.cuda.get_device_capability(device)
    built = torch.cuda.get_arch_list()
    if built and not any(_runs_on(architecture, major, minor) for architecture in built):
        build, release = (
            "cu126" if major < _BFLOAT16_FROM else "cu130",
            torch.__version__.split("+")[0],
        )
        raise UserError(
            f"This PyTorch build has no kernels for the {name} (sm_{major}{minor}); it has "
            f"{', '.join(built)}. Install one that has:\n  pip install --force-reinstall "
            f"torch=={release} --index-url https://download.pytorch.org/whl/{build}"
        )
    if precision.startswith("bf16") and major < _BFLOAT16_FROM:
        raise UserError(f"The {name} has no bfloat16. Give --trainer.precision=16-mixed.")


def _runs_on(architecture: str, major: int, minor: int) -> bool:
    """Machine code serves later cards of its own generation, and PTX all later cards."""
    kind, _, number = architecture.partition("_")
    built = divmod(int(number.rstrip("af")), 10)
    return built <= (major, minor) and (kind == "compute" or built[0] == major)
