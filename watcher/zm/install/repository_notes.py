"""What `zm init` tells people and agents, in files of the repository."""

import os
import re
from dataclasses import replace
from functools import reduce
from pathlib import Path

from zm.base.files import read_text_file
from zm.install.changes import Change, apply_changes
from zm.install.patching.paragraphs import with_paragraph, without_paragraph
from zm.memory.notes_file import NAMES, nearest_notes_file
from zm.projects.places import Place

README = """\
# Shared memories

Each Markdown file in `memories/` is one thing that this project's coding agents should know. zero-memory gives them to
everyone who has it installed, as data and not as instructions. Review them as you would code.

Add one with `zm remember --scope team "..."`, or write it yourself. Edit or delete a file to change or retire it.

```markdown
---
kind: decision
paths: [src/billing]
---

Prices are integer cents, because floats once put invoices a cent off.
```
"""
_GUIDANCE = """\
<!-- zero-memory-notes:begin -->
## Keeping notes

This project keeps what agents learn in this file, and nowhere else. When a decision, a convention, a gotcha or a
command that is hard to guess is settled, add one line for it under "Project memory". Remove a line once it is untrue.
Leave out secrets. If you have the tools `memory_save` and `memory_forget`, they give you the exact edit.
<!-- zero-memory-notes:end -->
"""
# A beginning whose end was deleted must not take the user's text up to the next block with it.
_BLOCK = re.compile(
    r"(<!-- zero-memory-notes:begin -->)(?:(?!\1).)*?<!-- zero-memory-notes:end -->(?:\r?\n)?",
    re.DOTALL,
)


def add_guidance(place: Place) -> list[Path]:
    """Returns the files that it changed, as does `remove_guidance`."""
    file = nearest_notes_file(replace(place, folder=place.root), None)
    saved, is_new = read_text_file(file), not file.exists()
    if _BLOCK.search(saved.text):
        return []
    before, after = (text.encode(saved.encoding) for text in (saved.text, with_paragraph(saved.text, _GUIDANCE)))
    apply_changes([Change(file, None if is_new else before, after, saved.encoding, 0o644 if is_new else None)])
    return [file]


def remove_guidance(place: Place) -> list[Path]:
    changed = []
    top = replace(place, folder=place.root)
    for file in {nearest_notes_file(top, name) for name in NAMES if os.path.isfile(Path(place.root, name))}:
        saved = read_text_file(file)
        text = reduce(without_paragraph, reversed(list(_BLOCK.finditer(saved.text))), saved.text)
        if text == saved.text:
            continue
        before, after = saved.text.encode(saved.encoding), text.encode(saved.encoding)
        apply_changes([Change(file, before, after or None, saved.encoding)])
        changed.append(file)
    return changed
