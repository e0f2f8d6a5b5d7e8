"""Change a model's hidden states while it runs."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from gramprobe.errors import UserError
from gramprobe.models.forward import supports_packing

# From a layer's number (0 is the embeddings) and its states, to the states that the model goes on with.
Edit = Callable[[int, Tensor], Tensor]


@contextmanager
def editing(network: Any, edit: Edit) -> Iterator[None]:
    """Within the block, the functions of `forward` pass every layer's states through `edit`."""
    with ExitStack() as undo:
        if supports_packing(network):
            network.state_edit = edit
            undo.callback(delattr, network, "state_edit")
        else:
            for number, module in enumerate(_state_makers(network)):
                undo.enter_context(module.register_forward_hook(partial(_edited, edit, number)))
        yield


def _edited(edit: Edit, number: int, _: Any, __: Any, output: Any) -> Any:
    if isinstance(output, Tensor):
        return edit(number, output)
    return (edit(number, output[0]), *output[1:])


def _state_makers(network: Any) -> list[nn.Module]:
    """The modules whose outputs are the hidden states, checked against what the model reports."""
    encoder, count = network.base_model, network.config.num_hidden_layers
    stacks = (m for m in encoder.modules() if isinstance(m, nn.ModuleList) and len(m) == count)
    makers = [getattr(encoder, "embeddings", nn.Identity()), *next(stacks, [])]
    made: list[Tensor] = []
    with ExitStack() as hooks, torch.no_grad():
        for module in makers:
            note = partial(_edited, lambda _, hidden: made.append(hidden) or hidden, 0)  # type: ignore[func-returns-value]
            hooks.enter_context(module.register_forward_hook(note))
        ids = torch.arange(5, 13, device=network.device)[None]
        reported = encoder(input_ids=ids, output_hidden_states=True).hidden_states
    if len(made) != len(reported) or not all(map(torch.equal, made, reported)):
        raise UserError(
            f"The hidden states of a {network.config.model_type} model can't be changed while it runs."
        )
    return makers
