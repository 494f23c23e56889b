"""Evaluates a manifest's ``when:``: a spec of the machine, or an expression in Python's syntax.

An expression is walked here and never executed, so reading a manifest runs none of its code.
"""

from __future__ import annotations

import ast
import operator
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from hpcpkg.base import limits
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.entry import Entry
from hpcpkg.model.host import Host, target_lineage
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spec import ANY_VALUE, MACHINE_KEYS, Spec, VariantRequest
from hpcpkg.recipe.gpus import GPU_KINDS

_COMPARISONS: Mapping[type[ast.cmpop], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.In: lambda item, group: item in group,
    ast.NotIn: lambda item, group: item not in group,
}
_TEXT_METHODS = ("startswith", "endswith", "lower", "upper")
_GPU_NAMES = [name for kind in GPU_KINDS.values() for name in (kind.switch, kind.variant)]
_SPEC_HINT = "a condition may name +cuda, cuda_arch, +rocm, amdgpu_target, machine, " + ", ".join(
    MACHINE_KEYS
)


def holds(when: Entry, host: Host, environ: Mapping[str, str]) -> bool:
    """Whether the condition ``when`` is true of ``host``."""
    text = when.text()
    if len(text) > limits.CONDITION_LENGTH:
        raise when.error(f"a condition may be at most {limits.CONDITION_LENGTH:,} characters long")
    with when.locating_errors():
        if re.match(r"[+~]|\w+:?=(?!=)", text):
            return _host_satisfies(host, text)
        try:
            return bool(_Expression(host, environ).value(ast.parse(text, mode="eval").body))
        except KeyError as error:
            raise when.error(f"the variable {error} is not set", "use env.get(NAME)") from None
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError, re.error) as error:
            cause = f"cannot decide {text[:80]!r}: {getattr(error, 'msg', error)}"
            raise when.error(cause, _SPEC_HINT) from None


def _host_satisfies(host: Host, text: str) -> bool:
    spec = parse_spec(text)
    if spec != Spec(variants=spec.variants, machine=spec.machine):
        raise HpcpkgError(f"{text!r} is not a condition on a machine", hint=_SPEC_HINT)
    for request in (each for each in spec.machine if each.key == "target"):
        for name in set(re.split("[,:]", request.value)) - {"", ANY_VALUE}:
            target_lineage(name)  # a misspelt target would be false on every machine
    met = [_host_has_variant(host, request) for request in spec.variants]
    return all(met) and all(map(host.meets, spec.machine))


def _host_has_variant(host: Host, request: VariantRequest) -> bool:
    for name, kind in GPU_KINDS.items():
        archs = host.gpus.get(name, ())
        if request.name == kind.switch:
            return request.accepts(bool(archs))
        if request.name == kind.variant:
            return bool(archs) and request.accepts(archs)
    if request.name == "machine":
        return (host.profile or "local") in request.values
    hint = did_you_mean(request.name, [*_GPU_NAMES, "machine", *MACHINE_KEYS])
    raise HpcpkgError(f"a machine has no {request.name!r}", hint=hint or _SPEC_HINT)


class _Expression:
    def __init__(self, host: Host, environ: Mapping[str, str]) -> None:
        platform = host.platform
        self.names: dict[str, Any] = {
            "platform": platform.system,
            "os": platform.os,
            "target": platform.target,
            "arch_str": str(platform),
            "hostname": os.uname().nodename,
            "machine": host.profile or "local",
            "cuda_arch": host.cuda_arch,
            "amdgpu_target": host.amdgpu_target,
            "env": environ,
            "true": True,
            "false": False,
        }
        self.functions: dict[str, Callable[..., Any]] = {
            "arch.satisfies": lambda text: _host_satisfies(host, str(text)),
            "architecture.satisfies": lambda text: _host_satisfies(host, str(text)),
            "env.get": environ.get,
            "re.match": re.match,
            "re.search": re.search,
            "re.fullmatch": re.fullmatch,
        }

    def value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, (ast.List, ast.Tuple, ast.Set)):
            return tuple(map(self.value, node.elts))
        if isinstance(node, ast.Name):
            return self._variable(node.id)
        if isinstance(node, ast.BoolOp):
            return (all if isinstance(node.op, ast.And) else any)(map(self.value, node.values))
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return not self.value(node.operand)
        if isinstance(node, ast.Compare) and all(type(op) in _COMPARISONS for op in node.ops):
            values = [self.value(each) for each in (node.left, *node.comparators)]
            steps = zip(node.ops, values, values[1:])
            return all(_COMPARISONS[type(op)](left, right) for op, left, right in steps)
        if isinstance(node, ast.Subscript) and ast.unparse(node.value) == "env":
            return self.names["env"][self.value(node.slice)]
        if isinstance(node, ast.Call) and not node.keywords:
            return self._function(node.func)(*map(self.value, node.args))
        raise _not_allowed(node)

    def _variable(self, name: str) -> Any:
        if name not in self.names:
            hint = did_you_mean(name, self.names) or f"the names are {', '.join(self.names)}"
            raise HpcpkgError(f"a condition has no name {name!r}", hint=hint)
        return self.names[name]

    def _function(self, node: ast.expr) -> Any:
        if ast.unparse(node) in self.functions:
            return self.functions[ast.unparse(node)]
        if isinstance(node, ast.Attribute) and node.attr in _TEXT_METHODS:
            return getattr(str(self.value(node.value)), node.attr)
        raise _not_allowed(node)


def _not_allowed(node: ast.expr) -> HpcpkgError:
    return HpcpkgError(
        f"a condition cannot contain {ast.unparse(node)[:80]!r}",
        hint="it may use and, or, not, ==, !=, in, arch.satisfies(), env.get() and re.match()",
    )
