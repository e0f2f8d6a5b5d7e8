"""What a language model knows about grammar, and how far to trust the answer.

Each name is loaded when it is first used, so importing the package takes no time.
"""

from gramprobe.lazy_exports import lazy_exports

_HOMES = {
    "Result": ".results.result",
    "UserError": ".errors",
    "agreement": ".api.agreement",
    "evaluate": ".api.evaluate",
    "fill_mask": ".api.fill_mask",
    "score": ".api.score",
    "induce": ".api.induce",
    "reappraise": ".api.reappraise",
    "trees": ".api.trees",
    "load_model": ".models.loading",
    "load_result": ".results.result",
    "show_progress": ".messages",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
