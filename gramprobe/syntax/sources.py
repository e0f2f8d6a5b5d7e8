"""What a probe is given, written like `bert+rh+pos`."""

from dataclasses import dataclass

from gramprobe.errors import UserError

EMBEDDINGS = ("bert", "bert-tiny", "word2vec", "untrained")
BERT = "google-bert/bert-base-cased"
BERT_TINY = "google/bert_uncased_L-2_H-128_A-2"
WORD2VEC_HINT = (
    "Give --word2vec FILE: GoogleNews-vectors-negative300.bin, or its sample pruned.word2vec.txt "
    "from `python -m nltk.downloader word2vec_sample`."
)


@dataclass(frozen=True)
class Sources:
    """The inputs of one probe: at most one embedding, and perhaps RH distances and POS tags."""

    embedding: str | None
    rh: bool
    pos: bool

    @classmethod
    def named(cls, name: str) -> "Sources":
        """Read a name such as `bert+rh+pos`, with its parts in any order."""
        parts = [part.strip() for part in name.lower().split("+")]
        embeddings = [part for part in parts if part not in ("rh", "pos")]
        if len(embeddings) > 1 or not set(embeddings) <= set(EMBEDDINGS):
            raise UserError(
                f"Unknown sources {name!r}. Join with + any of rh and pos, and at most one of "
                f"{', '.join(EMBEDDINGS)}."
            )
        return cls(embeddings[0] if embeddings else None, "rh" in parts, "pos" in parts)

    @property
    def name(self) -> str:
        """The name, with its parts in the usual order."""
        return "+".join(filter(None, (self.embedding, "rh" * self.rh, "pos" * self.pos)))

    @property
    def kinds(self) -> list[str]:
        """The kinds of source that the probe has, each of which an attack can replace."""
        return list(
            filter(None, ("embedding" * bool(self.embedding), "rh" * self.rh, "pos" * self.pos))
        )


PAPER_GRID = [
    Sources(embedding, rh, pos)
    for embedding in (*EMBEDDINGS[:3], None)
    for pos in (False, True)
    for rh in (False, True)
    if embedding or rh or pos
]
