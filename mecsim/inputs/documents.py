"""YAML into plain values, with the line of every key."""

import re
from typing import Any, ClassVar, NamedTuple

import yaml

from mecsim.errors import InputError

MAX_MEGABYTES = 1
MAX_DEPTH = 20
MAX_VALUES = 200_000  # counted with aliases expanded

Key = tuple[str | int, ...]

_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9_]{0,60})")
_FLOAT = re.compile(
    r"[+-]?(0|[1-9][0-9]{0,60})?((\.[0-9]+|(?<=[0-9])\.)|(?<=[0-9]))(e[+-]?[0-9]+)?"
)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NOT_FINITE = (".nan", ".inf", "+.inf", "-.inf")


class _Composer(yaml.SafeLoader):
    """Builds the tree of nodes and no objects, leaving every plain scalar as text."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]
    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise _problem(self.get_mark(), f"nested deeper than the limit of {MAX_DEPTH} levels")
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def _problem(mark: Any, text: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=text, problem_mark=mark)


def _scalar(text: str) -> object:
    """Read `1e-28` as a number and leave `007`, `no` and `1:30` as typed, unlike YAML 1.1."""
    word = text.lower()
    if word in _WORDS:
        return _WORDS[word]
    if _INTEGER.fullmatch(word):
        return int(word.replace("_", ""))
    if word in _NOT_FINITE:
        return float(word.replace(".", ""))
    return float(word) if _FLOAT.fullmatch(word) else text


def _text(node: yaml.Node) -> str:
    """Join the two escapes that JSON writes for a character such as an emoji."""
    try:
        return str(node.value.encode("utf-16", "surrogatepass").decode("utf-16"))
    except UnicodeError:
        raise _problem(node.start_mark, "a \\u escape here is only half of a character") from None


class _Builder:
    def __init__(self) -> None:
        self.blank: list[Key] = []
        self.lines: dict[Key, int] = {}
        self.values = 0

    def build(self, node: yaml.Node, key: Key) -> object:
        self.values += 1
        self.lines.setdefault(key, node.start_mark.line + 1)
        if self.values > MAX_VALUES or len(key) > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise _problem(node.start_mark, f"the aliases expand past the limit of {limits}")
        if node.tag.removeprefix("tag:yaml.org,2002:") not in ("str", "seq", "map"):
            raise _problem(node.start_mark, "tags are not supported")
        if isinstance(node, yaml.ScalarNode):
            if not (node.value or node.style):
                self.blank.append(key)
            return _text(node) if node.style else _scalar(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*key, i)) for i, item in enumerate(node.value)]
        return self._mapping(node, key)

    def _mapping(self, node: yaml.Node, key: Key) -> dict[str, object]:
        own: dict[str, object] = {}
        lines: dict[str, int] = {}
        for name_node, value_node in node.value:
            mark = name_node.start_mark
            if not isinstance(name_node.value, str):
                raise _problem(mark, "a key must be plain text")
            name = _text(name_node)
            if name in own:
                raise _problem(mark, f"'{name}' is repeated from line {lines[name]}. Keep one")
            lines[name] = self.lines[*key, name] = mark.line + 1
            own[name] = self.build(value_node, (*key, name))
        bases = own.pop("<<", [])
        for base in bases if isinstance(bases, list) else [bases]:
            if not isinstance(base, dict):
                raise _problem(node.start_mark, "'<<' merges only mappings")
            own = base | own
        return own


class Document(NamedTuple):
    value: object
    lines: dict[Key, int]
    blank: tuple[Key, ...]  # the keys that have nothing after them


def parse(text: str, source: str) -> tuple[object, dict[Key, int]]:
    """Return a YAML text's value and the line of each key. `source` names it in errors."""
    return read(text, source)[:2]


def read(text: str, source: str) -> Document:
    """The same as `parse`, with the keys that were left blank."""
    text = text.replace("\u00a0", " ")
    builder = _Builder()
    try:
        root = yaml.compose(text, _Composer)
        value = None if root is None else builder.build(root, ())
        return Document(value, builder.lines, tuple(builder.blank))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        where = f"{source}, line {line}" if "\n" in text else source
        raise InputError(f"{where}: {_explained(error)}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{source}: {str(error).splitlines()[0]}.") from None


def _explained(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or "this is not valid YAML"
    if "'\\t'" in problem:
        return "YAML does not allow a tab here. Use spaces"
    if "'`'" in problem:
        return "remove the ``` code fence around the scenario"
    if "mapping values are not allowed" in problem:
        return f"{problem}. Check the indentation, and the colon on this line and the one before"
    if error.context and error.context_mark:
        return f"{problem}, {error.context} from line {error.context_mark.line + 1}"
    return problem


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = None if isinstance(_scalar(data), str) and data.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def dump(document: object) -> str:
    """Write plain values as YAML that `parse` reads back unchanged."""
    text = yaml.dump(
        document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    return text.replace("\u00a0", "\\_")  # `parse` takes a bare no-break space for a space
