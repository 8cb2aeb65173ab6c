"""What changed between two texts, word by word.

>>> word_diff("SELECT a FROM t", "SELECT b FROM t")
[('kept', 'SELECT'), ('removed', ' a'), ('added', ' b'), ('kept', ' FROM t')]
"""

import re
from difflib import SequenceMatcher

Pieces = list[tuple[str, str]]  # (kept, removed or added; text)


def word_diff(before: str, after: str) -> Pieces:
    old, new = (re.findall(r"\s*\w+|\s*\S|\s+", text) for text in (before, after))
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) > 2000)
    pieces = []
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        was, now = "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
        pieces += [("kept", was)] if operation == "equal" else [("removed", was), ("added", now)]
    return [(kind, text) for kind, text in pieces if text]
