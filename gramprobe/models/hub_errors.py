"""Why a model couldn't be had from the Hugging Face Hub, in words that name the remedy."""

from collections.abc import Iterator

from huggingface_hub import constants
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    LocalEntryNotFoundError,
    OfflineModeIsEnabled,
    RepositoryNotFoundError,
)


def hub_trouble(error: BaseException) -> str | None:
    """Explain an error that is the Hub's or the connection's. For any other, give None."""
    causes = list(_chain(error))

    def found(*kinds: type) -> bool:
        """Tell whether any of the causes is of these kinds."""
        return any(isinstance(cause, kinds) for cause in causes)

    if found(GatedRepoError):
        return (
            "it is gated. Accept its terms on its Hugging Face page, and log in with "
            "`hf auth login` or set HF_TOKEN."
        )
    if found(RepositoryNotFoundError):
        return (
            "there is no such folder, and the Hugging Face Hub shows no such name. Check the "
            "spelling; for a private model, log in with `hf auth login`."
        )
    for cause in causes:
        status = cause.response.status_code if isinstance(cause, HfHubHTTPError) else 404
        if status in (401, 403):
            return f"the Hugging Face Hub refused it (status {status}). Check your login and proxy."
        if status != 404:
            return f"the Hugging Face Hub answered with status {status}. Try again later."
    if found(LocalEntryNotFoundError, OfflineModeIsEnabled, ConnectionError):
        reason = "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else "check the connection"
        return (
            "it is in no folder and not in this machine's cache, and the Hugging Face Hub can't "
            f"be reached ({reason}). Go online once, or give a folder that holds it."
        )
    return None


def first_line(error: BaseException) -> str:
    """Give the first line of an error's message."""
    return str(error).strip().partition("\n")[0]


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error and those that led to it: `transformers` wraps the Hub client's."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
