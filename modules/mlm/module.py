"""The LightningModule that pre-trains a sibling."""

from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import torch
from lightning.pytorch import LightningModule
from torch import Tensor

from datamodules.pretraining.batches import Batch
from gramprobe.errors import UserError
from gramprobe.models.architectures import dropouts, sibling_config
from gramprobe.models.bf16 import has_bf16
from gramprobe.models.forward import packed_logits, supports_packing
from gramprobe.models.language_model import (
    KIND_NAMES,
    LanguageModel,
    objective_of,
    require_left_to_right,
)
from gramprobe.models.loading import load_model, seeded_network, stored_config
from gramprobe.models.tokenising import tokenizer_files, tokenizer_from_files
from gramprobe.stats.randomness import seed_or_global
from modules.mlm.loss import summed_loss
from modules.mlm.optimizer import Endings, MuonAdamW, layer_matrices
from modules.mlm.quick_dropout import QuickDropout
from modules.mlm.sampled_softmax import Samples, draw_samples, token_chances

# A GPU waits on kernel launches, so there one row of attention beats several rectangles.
_LONGEST_ROW, _ROW_MULTIPLE = 4096, 128


class MaskedLanguageModel(LightningModule):
    """A `transformers` language model that trains with no padding.

    The data gives its vocabulary and its objective: under `causal` it reads from left to right.

    Args:
        layers: Transformer layers.
        hidden_size: Their width; the feed-forward width is four times this.
        heads: Attention heads.
        dropout: For hidden states and attention alike.
        learning_rate: The peak rate.
        warmup: The share of the steps over which the rate rises from zero.
        decay: The share of the steps, at the end, over which it falls to zero.
        betas: AdamW's two decay rates.
        weight_decay: For weight matrices only.
        clip_norm: The largest gradient norm. With none, no clipping.
        seed: Picks the initial weights. With none, `seed_everything`.
        architecture: A model type such as bert, roberta or modernbert, at the sizes above; or a
            config's file, folder or Hugging Face name, at its own sizes. Under the causal
            objective, bert stands for gpt2 and modernbert for llama.
        config: Further values of that config, such as `{local_attention: 32}`.
        pretrained: A model to continue from, with its own sizes. Give it as `data.tokenizer` too.
        compiled: Run the step through `torch.compile`, with CUDA graphs on a GPU, which must be
            an A100 or later.
        optimizer: `adamw`, or `muon` for Muon on the layers' matrices and AdamW on the rest.
        endings: Tokens that end in the same 1, 2… characters, up to this many, share a part of
            their embedding as they learn. With 0, none do.
        quick_dropout: On a CPU, draw dropout's noise from a faster generator. The rate is the
            same, but other values are dropped, so the run's numbers differ as another seed's would.
        sampled_softmax: Under the causal objective, train each target against a sample of the
            vocabulary, which is quicker on a CPU. Every measure still takes the whole softmax.
        momentum: Muon's.
        bf16_products: With the sampled softmax, on a CPU that has instructions for bf16, multiply
            matrices in it. The weights and every measure stay in float32.
    """

    language_model: LanguageModel

    def __init__(
        self,
        layers: int = 2,
        hidden_size: int = 64,
        heads: int = 4,
        dropout: float = 0.0,
        learning_rate: float = 3e-3,
        warmup: float = 0.033,
        decay: float = 0.4,
        betas: tuple[float, float] = (0.9, 0.98),
        weight_decay: float = 0.01,
        clip_norm: float | None = 1.0,
        seed: int | None = None,
        architecture: str = "bert",
        config: dict[str, Any] | None = None,
        pretrained: str | None = None,
        compiled: bool = False,
        optimizer: Literal["adamw", "muon"] = "adamw",
        endings: int = 0,
        quick_dropout: bool = False,
        sampled_softmax: bool = False,
        momentum: float = 0.95,
        bf16_products: bool = False,
    ) -> None:
        super().__init__()
        if min(layers, heads, hidden_size) < 1 or hidden_size % heads:
            raise UserError(
                "model.layers and model.heads must be positive, and model.hidden_size a multiple "
                f"of the heads; got {layers}, {heads} and {hidden_size}."
            )
        for name, share in (("dropout", dropout), ("warmup", warmup), ("decay", decay)):
            if not 0 <= share <= 1:
                raise UserError(f"model.{name} is a share between 0 and 1, not {share}.")
        if not 0 <= momentum < 1:
            raise UserError(f"model.momentum is at least 0 and below 1, not {momentum}.")
        if learning_rate <= 0:
            raise UserError(f"model.learning_rate must be positive, not {learning_rate}.")
        if optimizer not in ("adamw", "muon"):
            raise UserError(f"model.optimizer is adamw or muon, not {optimizer!r}.")
        if endings < 0:
            raise UserError(f"model.endings counts characters, and can't be {endings}.")
        if pretrained and (config or architecture != "bert"):
            raise UserError(
                "model.pretrained brings its own architecture and config. Give neither."
            )
        self.save_hyperparameters(logger=False)
        self.seed = seed_or_global(seed)
        self.network: Any = None
        self._row_loss = summed_loss

    def setup(self, stage: str) -> None:
        """Refuse the trainer's settings that would mislead, and build the network."""
        if stage == "fit" and self.trainer.max_steps < 1:
            raise UserError("Pre-training is counted in steps: set trainer.max_steps above 0.")
        if self.trainer.limit_train_batches != 1.0 or self.trainer.fast_dev_run:  # type: ignore[attr-defined]
            raise UserError("Limiting the batches would repeat them. For a short run, set --steps.")
        if self.trainer.gradient_clip_val:
            raise UserError("Set model.clip_norm instead of trainer.gradient_clip_val.")
        if self.network is None:
            self.build_for(self.trainer.datamodule)  # type: ignore[attr-defined]
        if stage == "fit" and self.hparams["compiled"]:
            # A graph's replay would overwrite the gradients that wait to be accumulated.
            mode = "reduce-overhead" if self.trainer.accumulate_grad_batches == 1 else "default"
            self._row_loss = torch.compile(summed_loss, mode=mode, dynamic=True)

    def provenance(self) -> dict[str, str]:
        """Give hashes of what the model starts from, where that is more than its settings."""
        return {"pretrained": self._pretrained.fingerprint()} if self.hparams["pretrained"] else {}

    @cached_property
    def _pretrained(self) -> LanguageModel:
        """The model that training continues from."""
        return load_model(self.hparams["pretrained"], "cpu")

    def build_for(self, data: Any) -> None:
        """Make the network for a `PretrainingData`'s vocabulary. A Trainer does so by itself."""
        tokenizer, counts = data.prepared.tokenizer, data.prepared.tokens.token_counts
        if not self.hparams["pretrained"]:
            config = sibling_config(self.hparams, tokenizer, data.max_length, data.objective)
            self._build(config, tokenizer, counts, data.synthetic)
            return
        start, name = self._pretrained, self.hparams["pretrained"]
        if start.objective != data.objective:
            raise UserError(
                f"{name} is a {KIND_NAMES[start.objective]} model. Set the objective to "
                f"{start.objective} too."
            )
        if start.tokenizer.get_vocab() != tokenizer.get_vocab():
            raise UserError(
                f"{name} has a vocabulary of its own. Set data.tokenizer to {name} too."
            )
        if data.max_length > start.max_length:
            raise UserError(
                f"{name} takes {start.max_length} tokens. Lower data.max_length to that."
            )
        config = deepcopy(start.network.config)
        config.update(dropouts(config.to_dict(), self.hparams["dropout"], data.objective))
        self._build(config, tokenizer, counts, data.synthetic)
        self.network.load_state_dict(start.network.state_dict())
        del self._pretrained

    def _build(self, config: Any, tokenizer: Any, counts: list[int], synthetic: bool) -> None:
        """Make the network, with the seed's initial weights."""
        self.network = seeded_network(config, self.seed).train()
        self.language_model = LanguageModel(self.network, tokenizer, 0, counts, synthetic)
        if self.language_model.objective == "causal":
            require_left_to_right(self.network)
        # Llama's attention drops out with no layer to show for it.
        rates = [m.p for m in self.network.modules() if isinstance(m, torch.nn.Dropout)]
        self._drops = any([*rates, getattr(config, "attention_dropout", 0)])
        is_sampled = self.hparams["sampled_softmax"] and self.language_model.objective == "causal"
        self._chances = token_chances(counts) if is_sampled else None
        is_quick = is_sampled and self.hparams["bf16_products"]
        self._cpu_dtype = torch.bfloat16 if is_quick and has_bf16() else torch.float32

    def summed_loss(self, batch: Batch, samples: Samples | None = None) -> Tensor:
        """Sum a batch's loss over its targets."""
        loss = summed_loss if batch.packed.masks else self._row_loss
        targets = batch.targets_at, batch.targets
        return loss(self.network, batch.packed, *targets, samples, self._cpu_dtype)

    def on_before_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:
        """Lay a training batch out as one row, where that is faster."""
        wants_row = self.training and (self.device.type == "cuda" or self.hparams["compiled"])
        if wants_row and len(batch.packed.ids) <= _LONGEST_ROW and supports_packing(self.network):
            return batch.in_one_row(_ROW_MULTIPLE)
        return batch

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        """Give this part's term of the step's loss, with dropout that follows from the step."""
        if self._drops:
            generators = torch.cuda if self.device.type == "cuda" else torch
            generators.manual_seed(batch.dropout_seed)
        is_plain_cpu_step = batch.packed.masks and self.device.type == "cpu"
        is_quick = self._drops and self.hparams["quick_dropout"] and is_plain_cpu_step
        samples = None
        if self._chances is not None:
            samples = draw_samples(self._chances, batch.step_key, batch.target_keys)
        with QuickDropout() if is_quick else nullcontext():
            return self.summed_loss(batch, samples) * batch.weight

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        """Log the mean loss of held-out text."""
        if count := len(batch.targets):
            self.log("held_out/loss", self.summed_loss(batch) / count, batch_size=count)

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        """Log the same as in validation."""
        self.validation_step(batch, batch_idx)

    def predict_step(self, batch: Batch, batch_idx: int) -> list[dict[str, Any]]:
        """Give the true token and the best guess at each target of the held-out text."""
        best = packed_logits(self.network, batch.packed, batch.targets_at).softmax(-1).max(-1)
        spell = self.language_model.tokenizer.convert_ids_to_tokens
        columns = spell(batch.targets.tolist()), spell(best.indices.tolist()), best.values.tolist()
        names = ("token", "guess", "probability")
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        """Make the optimizer, which decays the weight matrices alone."""
        turned = layer_matrices(self.network) if self.hparams["optimizer"] == "muon" else []
        rest = [weight for weight in self.parameters() if all(weight is not m for m in turned)]
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in rest if weight.ndim > 1]},
            {"params": [weight for weight in rest if weight.ndim <= 1], "weight_decay": 0.0},
        ]
        settings = {
            "betas": tuple(self.hparams["betas"]),
            "eps": 1e-6,
            "weight_decay": self.hparams["weight_decay"],
        }
        if not turned and not self.hparams["endings"]:
            # A fused step is not known to unscale fp16 gradients on MPS.
            return torch.optim.AdamW(groups, **settings, fused=self.device.type != "mps")
        groups.append({"params": turned, "muon": True})
        endings = None
        if longest := self.hparams["endings"]:
            table = self.network.get_input_embeddings().weight
            endings = Endings.of(table, self.language_model.tokenizer, longest)
        return MuonAdamW(groups, endings, self.hparams["momentum"], self._cpu_dtype, **settings)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        """Set the step's learning rate, and clip the gradients."""
        # A function of the step needs no scheduler state in the checkpoint.
        total, step = self.trainer.max_steps, self.global_step
        rising = (step + 1) / max(self.hparams["warmup"] * total, 1)
        falling = (total - step) / max(self.hparams["decay"] * total, 1)
        for group in optimizer.param_groups:
            group["lr"] = self.hparams["learning_rate"] * min(rising, falling, 1)
        if self.hparams["clip_norm"]:
            # Lightning leaves a fused optimizer's fp16 gradients scaled.
            scaler = getattr(self.trainer.precision_plugin, "scaler", None)
            if scaler and optimizer.defaults["fused"]:
                scaler.unscale_(optimizer)
            torch.nn.utils.clip_grad_norm_(self.parameters(), self.hparams["clip_norm"])

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Add the config and the tokenizer, so that the checkpoint opens by itself."""
        checkpoint["gramprobe"] = {
            **self.language_model.facts(),
            "step": self.global_step,
            "config": self.network.config.to_json_string(),
            "tokenizer": tokenizer_files(self.language_model.tokenizer),
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Build the network that a checkpoint describes, or check that ours fits it."""
        facts = checkpoint["gramprobe"]
        if self._trainer and (progress := checkpoint.get("loops", {}).get("fit_loop")):
            # Lightning steps by its count of batches, which another accumulation would put out of phase.
            counts = progress["epoch_loop.batch_progress"]["current"]
            shift = facts["step"] * self.trainer.accumulate_grad_batches - counts["ready"]
            counts |= {stage: count + shift for stage, count in counts.items()}
        tokenizer = tokenizer_from_files(facts["tokenizer"])
        config = stored_config(facts["config"])
        if self.network is None:
            self._build(config, tokenizer, facts["token_counts"], facts["synthetic"])
        elif (objective := objective_of(config)) != self.language_model.objective:
            raise UserError(
                f"The checkpoint is of a {KIND_NAMES[objective]} model. Use its run's config.yaml, "
                f"or set the objective to {objective}."
            )
        elif tokenizer.get_vocab() != self.language_model.tokenizer.get_vocab():
            raise UserError(
                "The checkpoint was trained with another vocabulary than this data has. Use its "
                "run's config.yaml, or give its model folder as data.tokenizer."
            )
        self.language_model = replace(self.language_model, step=facts["step"])
