"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError

MODEL_HELP = "a Hugging Face name, a model folder, a run folder or a checkpoint"


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def add_encoding(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", help="the input's encoding (default: detected)")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
