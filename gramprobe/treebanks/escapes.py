"""How bracketed treebanks write the characters that their own notation uses."""

import re

_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPE = re.compile(r"-[LR][RSC]B-|\\[/*]", re.IGNORECASE)


def unescaped(token: str) -> str:
    r"""Return a token as its author wrote it: `3\/4` as `3/4`, and `a-RRB-` as `a)`."""
    return _ESCAPE.sub(lambda found: _BRACKETS.get(found[0].upper(), found[0][1]), token)


def escaped(word: str) -> str:
    """Return a word that can stand in a bracketed tree."""
    return word.replace("(", "-LRB-").replace(")", "-RRB-")
