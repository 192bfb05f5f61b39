"""Lets the API pages describe a field by the comment at the end of its line."""

import griffe


class FieldComments(griffe.Extension):
    def on_attribute_instance(self, *, attr, agent, **_):
        comment = agent.code.splitlines()[attr.endlineno - 1].partition("  # ")[2]
        if comment and not attr.docstring and not comment.startswith(("fmt:", "noqa", "type:")):
            attr.docstring = griffe.Docstring(comment, parent=attr)
