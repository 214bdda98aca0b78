"""YAML as people type and paste it, within limits that hold while it is being parsed."""

import re
from typing import Any

import yaml

_MAX_VALUES = 500_000  # Aliases can make a short file stand for any number.
_MAX_ITEMS, _MAX_DEPTH = 20_000, 20
# The keys in these sections are the user's own names. All others are settings, in any case.
_NAMED = ("cameras", "zones", "lines", "masks", "webhooks", "mqtt", "labels")
_CURLY = "\u201c\u201d\u201e\u2018\u2019"
_IN_CURLY_QUOTES = re.compile(f"[{_CURLY}]([^\u201c\u201d\u201e]*)[{_CURLY}]")
_CUT_OFF_QUOTE = re.compile("[\u201c\u201e][^\u201c\u201d]*")


def _refusal(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


class TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the model to convert: YAML would read 19:00 as 1140.

    libyaml is faster, but refuses `{polygon:[...]}` and cannot be stopped halfway.
    """

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(("null", "merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._text, self._spaced = text, text.replace("\xa0", " ") + "\0"
        self._holds_names = [False]  # For each collection that is open.
        self._mended: list[tuple[int, int, str]] = []  # Spans of the text, for `tidied`.
        self._count = 0  # Of values, with aliases expanded.
        self._sizes: dict[yaml.Node, tuple[int, int]] = {}  # An anchor's values, and its depth.
        self._deepest = 0  # Within the node that is open.

    def peek(self, index: int = 0) -> str:
        """The scanner takes a non-breaking space for a space, but copies values from the text."""
        return self._spaced[self.index + index]

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """`index` is a value's key, an item's place, or None for a key."""
        event = self.peek_event()  # type: ignore[no-untyped-call]
        depth, before, outer = len(self._holds_names) - 1, self._count, self._deepest
        values, below = 1, 0
        if isinstance(event, yaml.AliasEvent) and event.anchor in self.anchors:
            # One that lies within its own anchor has no size yet, and no end.
            values, below = self._sizes.get(self.anchors[event.anchor], (1, _MAX_DEPTH))
        self._count, self._deepest = before + values, depth + below
        if self._deepest > _MAX_DEPTH:
            raise _refusal(f"nested more than {_MAX_DEPTH} deep", event.start_mark)
        if self._count > _MAX_VALUES:
            problem = f"over the limit of {_MAX_VALUES:,} values, with those that aliases repeat"
            raise _refusal(problem, event.start_mark)
        if parent and index == _MAX_ITEMS:
            raise _refusal(f"a list is over the limit of {_MAX_ITEMS:,} items", parent.start_mark)
        names = self._holds_names[-1]
        opens = isinstance(index, yaml.ScalarNode) and index.value != "<<"
        self._holds_names.append(not names and index.value in _NAMED if opens else names)
        node = super().compose_node(parent, index)
        self._holds_names.pop()
        assert node
        if not isinstance(event, yaml.AliasEvent):
            self._check(node, is_setting=bool(parent) and index is None and not names)
            if event.anchor:
                self._sizes[node] = self._count - before, self._deepest - depth
        self._deepest = max(outer, self._deepest)
        return node

    def _check(self, node: yaml.Node, is_setting: bool) -> None:
        if not node.tag.endswith((":str", ":null", ":seq", ":map", ":merge")):
            raise _refusal("tags such as !!int are not supported", node.start_mark)
        if isinstance(node, yaml.MappingNode):
            seen = set()
            for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
                if key.value in seen:  # YAML would keep the last.
                    raise _refusal(f"{key.value!r} is given twice", key.start_mark)
                seen.add(key.value)
        elif isinstance(node, yaml.ScalarNode):
            self._mend(node, is_setting)

    def _mend(self, node: yaml.ScalarNode, is_setting: bool) -> None:
        before, start, end = node.value, node.start_mark.index, node.end_mark.index
        if not node.style and (quoted := _IN_CURLY_QUOTES.fullmatch(before)):
            node.value = quoted[1]
        elif not node.style and _CUT_OFF_QUOTE.fullmatch(before):
            raise _refusal('use straight quotes (") here, not curly ones', node.start_mark)
        node.value = value = node.value.lower() if is_setting else node.value
        if value != before:
            written = value if value.isidentifier() else "'" + value.replace("'", "''") + "'"
            self._mended.append((start, end, written))
        elif "\xa0" in value:
            self._mended.append((start, end, self._text[start:end]))

    def tidied(self) -> str:
        """The text, with what was forgiven put right for other parsers."""
        self.get_single_node()
        parts, done = [], 0
        for start, end, written in self._mended:
            parts += [self._spaced[done:start], written]
            done = end
        return "".join([*parts, self._spaced[done:-1]])
