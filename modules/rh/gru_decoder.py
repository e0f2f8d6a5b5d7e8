"""The paper's probe: a GRU encoder whose last state starts a GRU decoder, with no attention."""

from torch import Tensor, nn
from torch.nn import functional

from datamodules.parsing.batches import END, PAD, START, TreeBatch
from modules.rh.beam_search import beam_search
from modules.rh.bidirectional import BidirectionalGRU

# A binary tree takes under 6 symbols a word; the rest is room for unary chains.
_SYMBOLS_A_WORD, _SPARE_SYMBOLS = 9, 15


class GruDecoder(nn.Module):
    """An encoder-decoder that writes a tree one symbol at a time."""

    def __init__(
        self, width: int, symbols: nn.Embedding, hidden_size: int, layers: int, beam: int
    ) -> None:
        """Build the GRUs for features of this `width`, sharing the embedding of `symbols`."""
        super().__init__()
        self.symbols, self.beam = symbols, beam
        self.encoder = BidirectionalGRU(width, hidden_size, layers)
        self.decoder = nn.GRU(symbols.embedding_dim, hidden_size, layers, batch_first=True)
        self.output = nn.Linear(hidden_size, symbols.num_embeddings)

    def loss(self, features: Tensor, batch: TreeBatch) -> Tensor:
        """Give the mean over sentences of their summed cross-entropy, with teacher forcing."""
        _, state = self.encoder(features, batch.lengths)
        logits = self.output(self.decoder(self.symbols(batch.target[:, :-1]), state)[0])
        wanted = batch.target[:, 1:].flatten()
        total = functional.cross_entropy(
            logits.flatten(0, 1), wanted, ignore_index=PAD, reduction="sum"
        )
        return total / len(features)

    def step(self, last: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Give the next symbol's log-probabilities and the new state, from the last symbol."""
        hidden, state = self.decoder(self.symbols(last[:, None]), state)
        return self.output(hidden[:, 0]).log_softmax(-1), state

    def decode(self, features: Tensor, lengths: Tensor, vocabulary: list[str]) -> list[list[str]]:
        """Give each sentence's likeliest sequence of symbols, by beam search."""
        limits = _SYMBOLS_A_WORD * lengths + _SPARE_SYMBOLS
        found = beam_search(
            self.step, self.encoder(features, lengths)[1], limits, self.beam, START, END
        )
        return [[vocabulary[symbol] for symbol in sequence] for sequence in found]
