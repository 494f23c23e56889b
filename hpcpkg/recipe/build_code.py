"""Splits a recipe's module into the code that is hashed and the code that cannot affect a build."""

from __future__ import annotations

import ast
import hashlib
import warnings
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from functools import cache
from typing import Any, NamedTuple

# Not hashed as code: the declarations that apply to a node are in the node's other fields.
_DIRECTIVES = frozenset(
    {"version", "variant", "depends_on", "extends", "conflicts", "requires", "provides", "patch"}
    | {"resource", "license", "redistribute", "faulty", "default_variants", "when", "default_args"}
    | {"maintainers", "build_system", "can_splice"}
)
_VERSION_KEYWORDS = frozenset(
    {"checksum", "md5", "sha1", "sha224", "sha256", "sha384", "sha512", "tree", "sources", "url"}
    | {"expand", "extension", "fetch_options", "no_cache", "preferred", "deprecated", "when"}
    | {"git", "commit", "tag", "branch", "submodules", "submodules_delete", "get_full_repo"}
    | {"git_sparse_paths", "svn", "hg", "cvs", "revision", "date"}
)
_DIRECTIVE_MODULES = ("hpcpkg.package", "spack.package")
# Calling one of these in a directive's arguments has no side effects.
_PURE_METHODS = frozenset(
    {"format", "join", "replace", "split", "lower", "upper", "startswith", "endswith", "partition"}
    | {"items", "keys", "values", "get", "up_to", "system", "machine"}
    | {"with_default", "with_error", "with_non_feature_values", "allow_empty_set"}
    | {"prohibit_empty_set", "strip", "lstrip", "rstrip"}
)
_PLAIN_DECORATORS = ("classmethod", "staticmethod", "property", "classproperty", "when")
_IGNORED_FIELDS = frozenset({"annotation", "returns", "type_comment", "kind", "ctx"})
# Their 0 or False is hashed. Any other field that is empty or 0 counts as absent.
_FIELDS_WITH_ZERO = frozenset({"level", "simple", "is_async", "value"})
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# These hold no name, attribute, string or call, and a walk has no need to look at them.
_LEAF_FIELDS = frozenset({"ctx", "op", "ops", "id", "attr", "arg", "kind", "type_comment"})
_BLOCK_FIELDS = ("body", "handlers", "orelse", "finalbody", "cases")


class Code(NamedTuple):
    """The digest of some statements, and the names that they refer to."""

    digest: str
    members: frozenset[str]  # the attributes that they use, of whatever object
    words: frozenset[str]  # their other names, and their strings
    defines: frozenset[str] = frozenset()


class ModuleCode(NamedTuple):
    """A module. An ``optional`` part is hashed only if hashed code uses what it defines."""

    always: Code
    optional: tuple[Code, ...]
    imports: tuple[tuple[int, str], ...]  # each with its number of leading dots


def read_module(text: bytes, ignored: Collection[str]) -> ModuleCode:
    """Parse and split a module. ``ignored`` are the class members that no build calls.

    A name that ends in ``*`` is a prefix.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(text)
    splitter = _Splitter(tree, ignored)
    always = _summarise(splitter.module(tree.body))
    if "__doc__" in always.members | always.words:
        always = always._replace(digest=hashlib.sha256(text).hexdigest())
    return ModuleCode(always, tuple(splitter.optional), tuple(dict.fromkeys(_imports(tree))))


class _Splitter:
    def __init__(self, tree: ast.Module, ignored: Collection[str]) -> None:
        self.optional: list[Code] = []
        self._ignored = ignored
        self._prefixes = tuple(name[:-1] for name in ignored if name.endswith("*"))
        self._module_functions = {each.name for each in tree.body if isinstance(each, _FUNCTIONS)}

    def module(self, body: list[ast.stmt]) -> list[ast.stmt]:
        kept = []
        for statement in (each for each in body if not _imports_directives(each)):
            if isinstance(statement, ast.ClassDef):
                statement = copy(statement)
                statement.body = self._class_body(statement.body)
            kept.append(statement)
        return kept

    def _class_body(self, body: list[ast.stmt]) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for statement in body:
            names = _defined_by(statement)
            is_member = isinstance(statement, (*_FUNCTIONS, ast.Assign, ast.AnnAssign)) and names
            is_ignored = is_member and all(map(self._is_ignored, names))
            if is_ignored or self._only_declares(statement):
                self.optional.append(_summarise([statement], names, hashed=bool(names)))
            elif isinstance(statement, (ast.With, ast.If, ast.For)):
                kept.append(block := copy(statement))
                block.body = self._class_body(statement.body)
            elif not isinstance(statement, ast.Pass):
                kept.append(statement)
        return kept

    def _is_ignored(self, name: str) -> bool:
        return name in self._ignored or name.startswith(self._prefixes)

    def _only_declares(self, statement: ast.stmt) -> bool:
        """Whether a statement does nothing but call directives."""
        if isinstance(statement, ast.Expr):
            return self._is_directive(statement.value)
        if isinstance(statement, ast.With):
            is_plain = all(self._is_directive(item.context_expr) for item in statement.items)
            return is_plain and all(map(self._only_declares, statement.body))
        if isinstance(statement, (ast.If, ast.For)):
            head = statement.test if isinstance(statement, ast.If) else statement.iter
            return self._is_pure(head) and all(
                map(self._only_declares, statement.body + statement.orelse)
            )
        return False

    def _is_directive(self, call: ast.expr) -> bool:
        if not isinstance(call, ast.Call) or getattr(call.func, "id", "") not in _DIRECTIVES:
            return False
        # No field of a node records a placement that has several targets.
        is_map = any(k.arg == "placement" and isinstance(k.value, ast.Dict) for k in call.keywords)
        # Any other keyword of a version is there for the build code to read.
        has_data = getattr(call.func, "id", "") == "version" and any(
            k.arg and k.arg not in _VERSION_KEYWORDS for k in call.keywords
        )
        return self._is_pure(call) and not is_map and not has_data

    def _is_pure(self, expression: ast.expr) -> bool:
        for node in _nodes([expression]):
            if isinstance(node, ast.NamedExpr):
                return False
            if isinstance(node, ast.Call):
                name, method = getattr(node.func, "id", None), getattr(node.func, "attr", None)
                if name in self._module_functions or not (name or method in _PURE_METHODS):
                    return False
        return True


def _defined_by(statement: ast.stmt) -> frozenset[str]:
    """The members that a statement of a class defines; none if it may also register a hook."""
    if isinstance(statement, _FUNCTIONS):
        decorators = (getattr(each, "func", each) for each in statement.decorator_list)
        is_plain = all(getattr(each, "id", "") in _PLAIN_DECORATORS for each in decorators)
        return frozenset([statement.name] if is_plain else ())
    names = (node for node in _nodes([statement]) if isinstance(node, ast.Name))
    return frozenset(node.id for node in names if isinstance(node.ctx, ast.Store))


def _imports_directives(statement: ast.stmt) -> bool:
    return (
        isinstance(statement, ast.ImportFrom)
        and statement.module in _DIRECTIVE_MODULES
        and not any(alias.asname for alias in statement.names)
    )


def _imports(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """Each module that ``tree`` may import. In ``from a import b``, ``a.b`` may be one too."""
    statements: list[Any] = [tree]
    for node in statements:  # breadth first: digests depend on the order
        for field in _block_fields(node.__class__):
            statements += getattr(node, field)
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = node.module or ""
            yield node.level, module
            yield from ((node.level, f"{module}.{each.name}".lstrip(".")) for each in node.names)


@cache
def _block_fields(kind: type[ast.AST]) -> tuple[str, ...]:
    return tuple(field for field in kind._fields if field in _BLOCK_FIELDS)


@cache
def _child_fields(kind: type[ast.AST]) -> tuple[str, ...]:
    fields = () if kind is ast.Constant else getattr(kind, "_fields", ())
    return tuple(field for field in fields if field not in _LEAF_FIELDS)


def _nodes(tops: Iterable[ast.AST], closed: tuple[type, ...] = ()) -> list[Any]:
    """``tops`` and all below them, except below nodes of the types ``closed``.

    This is several times faster than ``ast.walk``. The list also holds values that are not nodes.
    """
    found: list[Any] = list(tops)
    for node in found:
        if (kind := node.__class__) not in closed:
            for field in _child_fields(kind):
                if type(child := getattr(node, field, None)) is list:
                    found += child
                elif child:
                    found.append(child)
    return found


def _summarise(body: list[ast.stmt], defines: Iterable[str] = (), hashed: bool = True) -> Code:
    outside = _nodes(body, closed=_FUNCTIONS)
    # The body of a class sees its members by their bare names.
    members = {each.id for each in outside if type(each) is ast.Name and type(each.ctx) is ast.Load}
    words: set[str] = set()
    computes_names = False  # then any string may name a member
    for node in outside + _nodes([each for each in outside if type(each) in _FUNCTIONS]):
        if (kind := type(node)) is ast.Constant:
            if isinstance(node.value, str):
                words.add(node.value)
        elif kind is ast.Name:
            words.add(node.id)
        elif kind is ast.Attribute:
            members.add(node.attr)
        elif kind is ast.Call and getattr(node.func, "id", "") == "getattr":
            names = [each.value for each in node.args[1:2] if isinstance(each, ast.Constant)]
            members.update(map(str, names))
            computes_names |= not names
    members |= words if computes_names else set()
    digest = hashlib.sha256(_canonical(body).encode()).hexdigest() if hashed else ""
    return Code(digest, frozenset(members), frozenset(words), frozenset(defines))


@cache
def _hashed_fields(kind: type[ast.AST]) -> list[str]:
    return sorted(set(kind._fields) - _IGNORED_FIELDS)


def _canonical(value: Any) -> str:
    if (kind := value.__class__) is ast.Constant:
        return ascii(value.value)
    if kind is list:
        return f"[{','.join([_canonical(item) for item in value if not _is_docstring(item)])}]"
    if kind is ast.JoinedStr:
        return f"f<{''.join(map(_text_piece, value.values))}>"
    if not isinstance(value, ast.AST):
        return ascii(value)
    fields = []
    for field in _hashed_fields(kind):
        # Newer Pythons add fields that are empty or 0 for old syntax, so those are left out.
        item = getattr(value, field, None)
        if item or (item is not None and field in _FIELDS_WITH_ZERO):
            fields.append(f"{field}={_canonical(item)}")
    return f"{kind.__name__}({','.join(fields)})"


def _text_piece(piece: ast.expr) -> str:
    """Part of an f-string. Pythons differ in where they split its literal text."""
    if isinstance(piece, ast.Constant):
        return str(piece.value).encode("utf-8", "surrogatepass").hex()
    return _canonical(piece)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
