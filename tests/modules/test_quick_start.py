import pytest
import torch
from transformers import BertConfig

from datamodules.models.loading import seeded_network
from modules.mlm.local_attention import look_at_neighbours
from modules.mlm.muon import MuonAdamW


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_muon_follows_torchs_and_leaves_the_other_group_to_adamw(shape):
    torch.manual_seed(0)
    ours, theirs = ([torch.ones(shape, requires_grad=True) for _ in range(2)] for _ in range(2))
    settings = {"lr": 0.01, "weight_decay": 0.1}
    optimizers = [
        MuonAdamW([{"params": ours[:1], "muon": True}, {"params": ours[1:]}], **settings),
        torch.optim.Muon(theirs[:1], adjust_lr_fn="match_rms_adamw", **settings),
        torch.optim.AdamW(theirs[1:], **settings),
    ]
    for _ in range(5):
        gradient = torch.randn(shape)
        for weight in (*ours, *theirs):
            weight.grad = gradient.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours[0], theirs[0], atol=6e-4, rtol=0)  # Torch's is in bfloat16.
    assert ours[1].equal(theirs[1])
    assert (ours[0] - ours[1]).abs().max() > 0.01


def test_the_local_start_points_each_head_at_its_neighbour():
    shape = {
        "hidden_size": 128,
        "num_attention_heads": 4,
        "num_hidden_layers": 1,
        "intermediate_size": 8,
    }
    network = seeded_network(
        BertConfig(vocab_size=50, attn_implementation="eager", **shape), 0
    ).eval()

    def favourite_offsets():
        attention = network(torch.arange(1, 41)[None], output_attentions=True).attentions[0][0]
        return (attention.argmax(2) - torch.arange(40)).mode(1).values.tolist()

    assert favourite_offsets() != [-1, 1, -2, 2]
    look_at_neighbours(network)
    assert favourite_offsets() == [-1, 1, -2, 2]
