"""Reads a recipe's methods, and looks their names and attributes up in the objects of a build.

Only calls that change nothing are made, such as ``spec.satisfies``. They tell which branches this
configuration takes. A branch whose condition is not known counts as taken.
"""

import ast
import builtins
import inspect
import operator
import os
import re
import warnings
from collections import Counter
from functools import lru_cache
from pathlib import Path
from types import FunctionType

from dry_audit.findings import ELSEWHERE, GAP, Finding, place_of
from dry_audit.furnishing import is_recipe_code
from hpcpkg_spack.api.builder import recipe_modules
from hpcpkg_spack.api.environment import EnvironmentModifications
from hpcpkg_spack.api.methods import MultiMethod
from hpcpkg_spack.api.namespace import UNSUPPORTED

UNKNOWN = object()
_HARMLESS = {"satisfies", "up_to", "startswith", "lower", "hasattr", "system", "has_variant"}
_HARMLESS |= {"Version", "ver", "Executable", "FileFilter", "EnvironmentModifications", "which"}
_COMPARISONS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda part, whole: part in whole,
    ast.NotIn: lambda part, whole: part not in whole,
}


@lru_cache(maxsize=64)
def parsed(file):
    """The functions of a file by their first lines, and the attributes that it assigns."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        nodes = list(ast.walk(ast.parse(Path(file).read_bytes())))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    by_line = {min(each.lineno for each in (f, *f.decorator_list)): f for f in functions}
    for each in by_line.values():
        inside = (node for part in (each.args, *each.body) for node in ast.walk(part))
        each.bindings = Counter(map(_bound_name, inside))
    stored = (n for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store))
    named = re.findall(r"setattr\(\s*\w+,\s*\"(\w+)\"", Path(file).read_text("utf-8"))
    return by_line, {*(node.attr for node in stored), *named}


class Reader:
    """Collects the findings in one package's methods, and in those that they name."""

    def __init__(self, package):
        self.package, self.findings, self._seen = package, [], set()
        modules = recipe_modules(type(package))
        self.assigned = set().union(*(parsed(module.__file__)[1] for module in modules))

    def read(self, method, owner, is_taken=True):
        method = getattr(method, "__func__", getattr(method, "fget", method))
        if isinstance(method, MultiMethod):
            holding = (each for when, each in method.choices if owner.spec.holds(when))
            chosen = next(holding, method.default)
            for each in (method.default, *(each for _, each in method.choices)):
                self.read(each, owner, is_taken and each is chosen)
        elif isinstance(method, FunctionType) and (method, is_taken) not in self._seen:
            self._seen.add((method, is_taken))
            code = method.__code__
            if code.co_name == "guarded":  # by on_package_attributes, which is for tests
                self.read(method.__wrapped__, owner, False)
            elif is_recipe_code(code) and code.co_name != "<lambda>":
                definition = parsed(code.co_filename)[0][code.co_firstlineno]
                _Function(self, method, definition, owner).block(definition.body, is_taken)


class _Function:
    """One function being read. A local name has a known value only if it is bound once."""

    def __init__(self, reader, function, definition, owner):
        self.reader, self.function, self.owner = reader, function, owner
        self.bindings = definition.bindings
        self._is_in_build_system = "/build_systems/" in function.__code__.co_filename
        package = reader.package
        usual = {"self": owner, "pkg": package, "prefix": package.prefix, "spec": package.spec}
        usual["dependent_spec"] = package.spec
        if definition.name.startswith("setup_"):
            usual["env"] = EnvironmentModifications()
        names = (each.arg for each in definition.args.args if self.bindings[each.arg] == 1)
        self.values = {name: usual[name] for name in names if name in usual}

    def report(self, node, cause, is_taken):
        place = place_of(self.function.__code__, node.lineno)
        self.reader.findings.append(Finding(GAP if is_taken else ELSEWHERE, "code", cause, place))

    def block(self, statements, is_taken):
        """Read ``statements``, and return whether what follows them may be reached."""
        for each in statements:
            if isinstance(each, ast.If):
                truth = _truth(self.value(each.test, is_taken))
                after_body = self.block(each.body, is_taken and truth is not False)
                is_taken = self.block(each.orelse, is_taken and truth is not True) or after_body
            elif isinstance(each, ast.Assign):
                value = self.value(each.value, is_taken)
                for target in each.targets:
                    self.value(target, is_taken)
                    is_fixed = not isinstance(value, (list, dict, set))
                    if isinstance(target, ast.Name) and self.bindings[target.id] == 1 and is_fixed:
                        self.values[target.id] = value
            else:
                self.parts(each, is_taken and not _catches_missing_names(each))
                is_taken = is_taken and not isinstance(each, (ast.Return, ast.Raise, ast.Continue))
        return is_taken

    def parts(self, node, is_taken):
        for field, part in ast.iter_fields(node):
            parts = part if isinstance(part, list) else [part]
            if parts and isinstance(parts[0], ast.stmt):
                self.block(parts, is_taken)
            elif field not in ("annotation", "returns"):
                for each in parts:
                    if isinstance(each, ast.AST):
                        self.value(each, is_taken)

    def value(self, node, is_taken):
        evaluate = getattr(self, f"_{type(node).__name__.lower()}", None)
        if evaluate and not isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del)):
            return evaluate(node, is_taken)
        self.parts(node, is_taken)
        return UNKNOWN

    def _constant(self, node, is_taken):
        return node.value

    def _name(self, node, is_taken):
        if self.bindings[node.id] or node.id in self.function.__code__.co_freevars:
            return self.values.get(node.id, UNKNOWN)
        if node.id in UNSUPPORTED:
            self.report(node, f"{node.id} is not supported", is_taken)
        for names in (self.function.__globals__, vars(builtins)):
            if node.id in names:
                self.reader.read(names[node.id], UNKNOWN, is_taken)
                return names[node.id]
        if is_taken:  # in another branch, another dependency may supply it
            self.report(node, f"NameError: name {node.id!r} is not defined", is_taken)
        return UNKNOWN

    def _attribute(self, node, is_taken):
        base, name = self.value(node.value, is_taken), node.attr
        if inspect.ismodule(base) and self._is_in_build_system:
            return getattr(base, name, UNKNOWN)  # it knows which dependency supplies a command
        if base is UNKNOWN or base is None or name in self.reader.assigned or name[:2] == "__":
            return UNKNOWN
        package = self.reader.package
        is_own = base is package or base is package.builder
        if is_own and isinstance(member := getattr(type(base), name, None), property):
            self.reader.read(member, base, is_taken)
        try:
            value = getattr(base, name)
        except AttributeError as error:
            # Another compiler or another provider may have what this one lacks.
            is_foreign = not is_own and ("flag" in name or name.startswith("mpi"))
            if name in str(error) and (is_taken or not is_foreign):
                self.report(node, f"AttributeError: {error}", is_taken)
            return UNKNOWN
        except Exception:
            return UNKNOWN
        if getattr(value, "__self__", None) in (package, package.builder):
            self.reader.read(value, value.__self__, is_taken)
        return value

    def _subscript(self, node, is_taken):
        base, key = self.value(node.value, is_taken), self.value(node.slice, is_taken)
        if base is os.environ and str(key).startswith("SPACK_") and key not in base:
            self.report(node, f"KeyError: {key!r}", is_taken)
        return _result(operator.getitem, base, key)

    def _call(self, node, is_taken):
        function = self.value(node.func, is_taken)
        args = [self.value(each, is_taken) for each in node.args]
        options = {each.arg: self.value(each.value, is_taken) for each in node.keywords}
        if function is super and self.function.__closure__:
            cells = zip(self.function.__code__.co_freevars, self.function.__closure__)
            return _result(super, dict(cells)["__class__"].cell_contents, self.owner)
        if function is UNKNOWN or function is None:
            return UNKNOWN
        if None not in options and not any(isinstance(a, ast.Starred) for a in node.args):
            self._check_arguments(node, function, args, options, is_taken)
        is_harmless = getattr(node.func, "attr", getattr(node.func, "id", "")) in _HARMLESS
        return _result(function, *args) if is_harmless and not options else UNKNOWN

    def _check_arguments(self, node, function, args, options, is_taken):
        name = ast.unparse(node.func).rpartition(".")[2]
        if not callable(function):
            self.report(node, f"TypeError: {name} is a {type(function).__name__}", is_taken)
        elif (getattr(function, "__module__", None) or "").startswith("hpcpkg"):
            try:
                inspect.signature(function).bind(*args, **options)
            except TypeError as error:
                self.report(node, f"TypeError: {name}(): {error}", is_taken)
            except ValueError:
                pass  # it has no signature

    def _compare(self, node, is_taken):
        values = [self.value(each, is_taken) for each in (node.left, *node.comparators)]
        compare = _COMPARISONS.get(type(node.ops[0]))
        return _result(compare, *values) if compare and len(values) == 2 else UNKNOWN

    def _unaryop(self, node, is_taken):
        operand = self.value(node.operand, is_taken)
        return _result(operator.not_, operand) if isinstance(node.op, ast.Not) else UNKNOWN

    def _boolop(self, node, is_taken):
        deciding, truths = isinstance(node.op, ast.Or), []
        for each in node.values:
            truths.append(_truth(self.value(each, is_taken and deciding not in truths)))
        if deciding in truths:
            return _Truth(deciding)
        return UNKNOWN if None in truths else _Truth(not deciding)

    def _ifexp(self, node, is_taken):
        truth = _truth(self.value(node.test, is_taken))
        first = self.value(node.body, is_taken and truth is not False)
        second = self.value(node.orelse, is_taken and truth is not True)
        return UNKNOWN if truth is None else first if truth else second


class _Truth:
    """A value of which only the truth is known."""

    def __init__(self, truth):
        self._truth = truth

    def __bool__(self):
        return self._truth

    def __getattr__(self, name):
        raise LookupError(name)

    def __eq__(self, other):
        raise LookupError(other)

    __call__ = __eq__


def _truth(value):
    truth = _result(bool, value)
    return None if truth is UNKNOWN else truth


def _result(function, *args):
    if any(each is UNKNOWN for each in args):
        return UNKNOWN
    try:
        return function(*args)
    except Exception:
        return UNKNOWN


def _bound_name(node):
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return (node.asname or node.name).partition(".")[0]
    if isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.ExceptHandler)):
        return node.name
    return node.arg if isinstance(node, ast.arg) else None


def _catches_missing_names(statement):
    handlers = statement.handlers if isinstance(statement, ast.Try) else ()
    caught = (ast.unparse(each.type) if each.type else "Exception" for each in handlers)
    return any(re.search(r"AttributeError|NameError|\bException", names) for names in caught)
