"""Tiny left-to-right models with real tokenizers of three kinds, made in milliseconds."""

from functools import cache

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, PreTrainedTokenizerFast

from gramprobe.models.loading import adopt, seeded_network

TEXTS = [
    "The cats sleep.",
    "The cats sleeps.",
    "The cat that the dogs chased sleeps, doesn't it?",
    "The cat",
    "Unbelievably, a dog barks.",
    "A",
]
# Large weights, so that any leak between positions shows.
_SHAPE = {"hidden_size": 16, "num_attention_heads": 4, "num_hidden_layers": 2}
_SHAPE |= {"initializer_range": 0.3, "max_position_embeddings": 64}
_SHAPE |= {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": None}
CAUSAL = {
    "gpt2": {},
    "llama": {"intermediate_size": 32, "num_key_value_heads": 2},
    "gpt_neox": {"intermediate_size": 32, "rotary_pct": 1.0},
    "opt": {"ffn_dim": 32, "word_embed_proj_dim": 16, "init_std": 0.3, "pad_token_id": 3},
    "qwen2": {"intermediate_size": 32, "num_key_value_heads": 2},
    "qwen3": {"intermediate_size": 32, "num_key_value_heads": 2, "head_dim": 8},
    "gemma2": {
        "intermediate_size": 32,
        "num_key_value_heads": 2,
        "head_dim": 4,
        "final_logit_softcapping": 2.0,
    },
    "bloom": {},
    "bert": {"intermediate_size": 32, "is_decoder": True},
}


@cache
def tiny_tokenizer(kind="bytes"):
    """Like GPT-2's ("bytes"), Llama's ("sentencepiece") or BERT's ("wordpiece")."""
    special = ["<s>", "</s>", "<unk>", "<mask>"]
    options = {"special_tokens": special, "show_progress": False}
    if kind == "bytes":
        backend = Tokenizer(models.BPE())
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        backend.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(vocab_size=280, initial_alphabet=alphabet, **options)
    elif kind == "sentencepiece":
        backend = Tokenizer(models.Unigram())
        backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
        backend.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", 0)])
        trainer = trainers.UnigramTrainer(vocab_size=60, unk_token="<unk>", **options)
    else:
        backend = Tokenizer(models.WordPiece(unk_token="<unk>"))
        backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        backend.decoder = decoders.WordPiece()
        backend.post_processor = processors.BertProcessing(("</s>", 1), ("<s>", 0))
        trainer = trainers.WordPieceTrainer(vocab_size=70, **options)
    backend.train_from_iterator(TEXTS, trainer)
    roles = dict(zip(("bos_token", "eos_token", "unk_token", "mask_token"), special, strict=True))
    return PreTrainedTokenizerFast(tokenizer_object=backend, **roles)


def tiny_causal(kind="gpt2", tokenizer=None, **config):
    """An untrained `LanguageModel` of one of the types in `CAUSAL`."""
    tokenizer = tokenizer or tiny_tokenizer()
    values = _SHAPE | CAUSAL.get(kind, {}) | {"vocab_size": len(tokenizer)} | config
    return adopt(seeded_network(AutoConfig.for_model(kind, **values), 0).eval(), tokenizer)


def tiny_masked(tokenizer=None, **config):
    """An untrained BERT, as a `LanguageModel`."""
    tokenizer = tokenizer or tiny_tokenizer("wordpiece")
    return tiny_causal("bert", tokenizer, is_decoder=False, **config)
