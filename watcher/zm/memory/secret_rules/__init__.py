"""The rules that find secrets in text. Any change to what they find needs a new `redaction.RULES_VERSION`.

A secret is known by its format alone (`formats`), by its place in a command or a call (`commands`, `positions`), or by
weighing what a name says (`names`) and what a value looks like (`values`) against the syntax that joins the two
(`assignments`, `prose`), or failing that by how close they are (`nearby`). `scan` runs them all in one pass.
"""
