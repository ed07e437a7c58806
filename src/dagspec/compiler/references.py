"""`${{ ... }}`: what it names, and putting that in its place."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from dagspec.project.project import Project
from dagspec.project.teams import Team
from dagspec.project.versions import split_version
from dagspec.source import limits
from dagspec.source.diagnostics import Problem, Report, quoted, suggest
from dagspec.source.nodes import Late, Mapping, Node, Scalar, Sequence, is_null, moved, scalar_at
from dagspec.source.reader import too_much

_REFERENCE = re.compile(r"\$\{\{((?:[^{}]|\{(?!\{)|\}(?!\}))*)(\}\})?")
_LITERAL = r"""'[^']*'|"[^"]*\""""
_STEP = re.compile(rf"\.([\w@-]+)|\[\s*({_LITERAL}|[\w.@-]+)\s*\]")
_TERM = re.compile(rf"\s*({_LITERAL}|\w+(?:{_STEP.pattern})*)\s*(?:\bor\b|$)")
_JINJA_DELIMITER = re.compile(r"\{[{%]|[}%]\}")


@dataclass(frozen=True)
class Scope:
    names: dict[str, Bound | Output] = field(default_factory=dict)
    group: str = ""  # the id of the group in which task names are looked up first
    optional_args: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Bound:
    """A value with the scope that it was written in. Its own references are resolved when it is used."""

    node: Node
    scope: Scope


@dataclass(frozen=True)
class Output:
    """Part of a task's output, known only at run time."""

    task: str
    group: str
    subscripts: str = ""
    is_item: bool = False


class Absent(Problem):
    """Nothing has that name. `or` tries the next choice, and an optional argument just drops its key."""

    optional = False


class Reported(Exception):
    """The reference leads to a broken file, whose problems are reported already."""


# Gives the Jinja expression that fetches an output.
Fetch = Callable[[Output, Node], str]


class References:
    def __init__(self, project: Project, team: Team, report: Report) -> None:
        self.configs, self.report = project.configs(team), report
        self.config_versions: dict[str, int] = {}
        facts = Mapping.empty(team.node)
        for name, text in (("name", team.name), ("prefix", team.prefix), ("role", team.role)):
            facts.put(scalar_at(team.node, name), scalar_at(team.node, text, '"'))
        self.globals = {"team": Bound(facts, Scope()), "vars": Bound(team.node.child("vars"), Scope())}
        self._values = self._characters = 0
        self._following: list[Node] = []
        self._is_platforms = False
        self.followed: list[Node] = []  # what references have led to, as it was written

    def resolved(self, node: Node, scope: Scope, fetch: Fetch | None = None) -> Node | None:
        """`node` with every reference replaced. None if it is absent or broken; inside it, such values are dropped."""
        self.spend(1, len(node.text) if isinstance(node, Scalar) else 0)
        if isinstance(node, Scalar):
            return self._scalar(node, scope, fetch) if "${{" in node.text else node
        if isinstance(node, Sequence):
            items = [item for written in node.items if (item := self.resolved(written, scope, fetch))]
            return Sequence(node.source, node.line, node.column, items)
        assert isinstance(node, Mapping)
        result = Mapping.empty(node)
        for written_key, written in node.pairs():
            key = self.resolved(written_key, scope) if "${{" in written_key.text else written_key
            if key and (not isinstance(key, Scalar) or key.text in result.keys):
                self.report.error(written_key, "invalid-reference", "a key must be text, and differ from the others")
            elif isinstance(key, Scalar) and (value := self.resolved(written, scope, fetch)):
                result.put(key, value)
        return result

    def resolved_for_platform(self, node: Node) -> Node | None:
        """For a value that is trusted as the platform's, and so must not be read from a file that analysts write."""
        self._is_platforms = True
        try:
            return self.resolved(node, Scope())
        finally:
            self._is_platforms = False

    def target(self, node: Node, scope: Scope) -> Bound | Output | None:
        """What `node` stands for, its inside left unresolved. None if it is absent or broken."""
        try:
            return self._follow(Bound(node, scope), node)
        except Absent as absent:
            if not absent.optional:
                absent.report(self.report, node)
        except Problem as problem:
            problem.report(self.report, node)
        except Reported:
            pass
        return None

    def spend(self, values: int, characters: int = 0) -> None:
        self._values += values
        self._characters += characters
        if self._values > limits.VALUES or self._characters > limits.CHARACTERS:
            raise TooLarge(too_much())

    def _scalar(self, node: Scalar, scope: Scope, fetch: Fetch | None) -> Node | None:
        if whole_reference(node) is None:
            return self._interpolated(node, scope, fetch)
        found = self.target(node, scope)
        if isinstance(found, Output):
            if not fetch:
                self.report.error(node, "invalid-reference", _TOO_EARLY)
                return None
            expression = fetch(found, node)
            text = f"{{{{ {expression} }}}}"
            return Late(node.source, node.line, node.column, text, '"', node.end_line, node.end_column, expression)
        return self._inner(found, node, fetch) if found else None

    def _inner(self, found: Bound, at: Node, fetch: Fetch | None) -> Node | None:
        if found.node in self._following or len(self._following) > limits.GROUP_DEPTH:
            self.report.error(at, "invalid-reference", "this reference leads back to itself")
            return None
        self._following.append(found.node)
        self.followed.append(found.node)
        try:
            # The platform's values are reported where the analyst used them.
            return self.resolved(
                moved(found.node, at) if found.node.source.platform else found.node, found.scope, fetch
            )
        finally:
            self._following.pop()

    def _interpolated(self, node: Scalar, scope: Scope, fetch: Fetch | None) -> Scalar | None:
        errors, parts, done, inside_jinja, line = self.report.errors, [], 0, False, 0
        for match in _REFERENCE.finditer(node.text):
            before = node.text[done : match.start()]
            line += before.count("\n")
            if delimiters := _JINJA_DELIMITER.findall(before):
                inside_jinja = delimiters[-1][0] == "{"
            done = match.end()
            try:
                parts += [before, self._as_text(match, node, scope, fetch, inside_jinja)]
            except Problem as problem:
                problem.report(self.report, node.find(match[0].partition("\n")[0], line))
            except Reported:
                return None
        return (
            node.saying("".join(parts) + node.text[done:], node.style or '"') if self.report.errors == errors else None
        )

    def _as_text(self, match: re.Match[str], node: Scalar, scope: Scope, fetch: Fetch | None, in_jinja: bool) -> str:
        if not match[2]:
            raise Problem("invalid-reference", '"${{" is not closed', 'end the reference with "}}"')
        found = self._evaluate(match[1], scope, node, 0)
        if isinstance(found, Output):
            if not fetch:
                raise Problem("invalid-reference", _TOO_EARLY)
            return fetch(found, node) if in_jinja else f"{{{{ {fetch(found, node)} }}}}"
        if not isinstance(found.node, Scalar) or is_null(found.node):
            what = "empty" if is_null(found.node) else "a list or a mapping"
            raise Problem("invalid-reference", f"{match[1].strip()} is {what}, so it cannot be part of a text")
        value = self._inner(found, node, fetch)
        if not isinstance(value, Scalar):
            raise Reported
        return value.text

    def _follow(self, found: Bound | Output, at: Node, depth: int = 0) -> Bound | Output:
        expression = whole_reference(found.node) if isinstance(found, Bound) else None
        if expression is None:
            return found
        if depth > 4 * limits.GROUP_DEPTH:
            raise Problem("invalid-reference", "this reference leads back to itself")
        assert isinstance(found, Bound)
        return self._evaluate(expression, found.scope, at, depth + 1)

    def _evaluate(self, expression: str, scope: Scope, at: Node, depth: int) -> Bound | Output:
        self.spend(1)
        term = _TERM.match(expression) if len(expression) < 1000 else None
        if not term:
            hint = "write a name like vars.x or item.table; for Airflow's Jinja, leave out the $"
            raise Problem("invalid-reference", f"cannot read the reference {quoted(expression.strip())}", hint)
        try:
            return self._look_up(term[1], scope, at, depth)
        except Absent:
            if not expression[term.end() :].strip() or depth > 4 * limits.GROUP_DEPTH:
                raise
            return self._evaluate(expression[term.end() :], scope, at, depth + 1)

    def _look_up(self, path: str, scope: Scope, at: Node, depth: int) -> Bound | Output:
        if path[0] in "'\"" or path.isdecimal():
            return Bound(scalar_at(at, path, "") if path.isdecimal() else scalar_at(at, path[1:-1], '"'), Scope())
        root = re.split(r"[.\[]", path, maxsplit=1)[0]
        steps = [name or self._subscript(inner, scope, at, depth) for name, inner in _STEP.findall(path)]
        found: Bound | Output | None = scope.names.get(root) or self.globals.get(root)
        if root == "tasks":
            if "output" not in steps[1:]:
                raise Problem("invalid-reference", f"cannot read {quoted(path)}", "write tasks.<id>.output")
            end = steps.index("output", 1)
            found, steps = Output(".".join(steps[:end]), scope.group), steps[end + 1 :]
        elif root == "configs" and self._is_platforms:
            raise Problem("invalid-reference", "a default or forced value cannot read configs", "use vars, or a recipe")
        elif root == "configs" and steps:
            name, version = split_version(steps.pop(0))
            try:
                config = self.configs.get(name, version or self.config_versions.get(name), self.report)
            except Problem as problem:
                raise Absent(problem.code, problem.message, problem.hint) from None
            if not config:
                raise Reported
            found, root = Bound(config, Scope()), f"configs.{name}"
        elif not found:
            raise Problem("invalid-reference", f"{quoted(root)} means nothing here", _hint_for(root, scope))
        for step in steps:
            found = _step_into(self._follow(found, at, depth), step, root, scope)
            root += f".{step}"
        return self._follow(found, at, depth)

    def _subscript(self, inner: str, scope: Scope, at: Node, depth: int) -> str:
        found = self._look_up(inner, scope, at, depth)
        value = self._inner(found, at, None) if isinstance(found, Bound) else None
        if not isinstance(value, Scalar):
            raise Problem("invalid-reference", f"{inner} must be text that is known when the file compiles")
        return value.text


class TooLarge(Exception):
    """Ends the compilation of a file at once."""

    def __init__(self, problem: Problem, node: Node | None = None) -> None:
        self.problem, self.node = problem, node


_TOO_EARLY = "a task's output is known only at run time, so it cannot be used here"


def whole_reference(node: Node) -> str | None:
    match = _REFERENCE.fullmatch(node.text.strip()) if isinstance(node, Scalar) and "${{" in node.text else None
    return match[1] if match and match[2] else None


def _step_into(found: Bound | Output, step: str, path: str, scope: Scope) -> Bound | Output:
    is_index = step.isascii() and step.isdecimal() and len(step) < 9
    if isinstance(found, Output):
        return replace(found, subscripts=f"{found.subscripts}[{int(step) if is_index else step!r}]")
    node = found.node
    if isinstance(node, Mapping) and step in node.values:
        return Bound(node.values[step], found.scope)
    if isinstance(node, Sequence) and is_index and int(step) < len(node.items):
        return Bound(node.items[int(step)], found.scope)
    hint = suggest(step, node.values) if isinstance(node, Mapping) and len(node.values) < 1000 else ""
    absent = Absent("invalid-reference", f"{path} has no {quoted(step)}", hint)
    absent.optional = path == "args" and step in scope.optional_args
    raise absent


def _hint_for(root: str, scope: Scope) -> str:
    if root in ("item", "args"):
        return "it exists only " + ("under for_each" if root == "item" else "inside a recipe")
    names = suggest(root, ["team", "vars", "configs", "tasks", *scope.names])
    return f"{names} (for Airflow's Jinja, leave out the $; for a dollar sign before it, write ${{{{ '$' }}}})"
