"""Whether hpcpkg gives each root the version and variants that Spack gives it.

Spack is run only on the roots of which the folder has no answer. It exits with 1 below 95%.
"""

import sys

from spack_bench import Bench, parser_for, spec_words

LEAST_SHARE = 0.95
# Spack lists these among the variants, and hpcpkg apart from them.
NOT_VARIANTS = {
    "patches",
    "commit",
    "cflags",
    "cxxflags",
    "cppflags",
    "fflags",
    "ldflags",
    "ldlibs",
}
# Spack's graphs have nodes for these, and hpcpkg's do not.
IMPLICIT = {"compiler-wrapper", "gcc-runtime", "glibc"}


def choices(node, variants):
    """A node's version and variants, in a form that is the same for both tools."""
    named = {name: value for name, value in node[variants].items() if name not in NOT_VARIANTS}
    return {"@": node["version"], **{name: _words(value) for name, value in named.items()}}


def _words(value):
    words = sorted(map(str, value if isinstance(value, list) else [value]))
    return ",".join(words).lower() or "none"


def graphs(bench, request):
    """Spack's graph and hpcpkg's, each a list of names and choices with the root first."""
    theirs, ours = bench.spack_answer(request).answer, bench.hpcpkg(*spec_words(request)).answer
    their_nodes = theirs["spec"]["nodes"] if theirs else []
    return (
        [(n["name"], choices(n, "parameters")) for n in their_nodes if n["name"] not in IMPLICIT],
        [(n["name"], choices(n, "variants")) for n in (ours["nodes"] if ours else [])],
    )


def differences(theirs, ours):
    return [
        f"{key} is {theirs.get(key, 'absent')} in Spack and {ours.get(key, 'absent')} here"
        for key in sorted({*theirs, *ours})
        if theirs.get(key) != ours.get(key)
    ]


def root_differences(theirs, ours):
    if theirs and ours:
        return differences(theirs[0][1], ours[0][1])
    return [f"only {'Spack' if theirs else 'hpcpkg'} finds a graph"] if theirs or ours else []


def other_differences(theirs, ours):
    for name, chosen in theirs[1:]:
        rivals = [differences(chosen, other) for each, other in ours if each == name]
        if lines := min(rivals, key=len, default=["only in Spack"]):
            yield f"^{name}: {'; '.join(lines)}"
    for name in sorted(dict(ours).keys() - dict(theirs).keys()):
        yield f"^{name}: only here"


def main():
    parser = parser_for(__doc__, with_requests=True)
    parser.add_argument("--all-nodes", action="store_true", help="show how dependencies differ")
    args = parser.parse_args()
    bench = Bench(args)
    requests = args.only or bench.roots()
    agreeing = refused = nodes = same_nodes = 0
    for request in requests:
        theirs, ours = graphs(bench, request)
        lines = root_differences(theirs, ours)
        agreeing += not lines
        refused += not (theirs or ours)
        if theirs and ours:
            nodes += len(theirs)
            same_nodes += sum(node in ours for node in theirs)
            lines += other_differences(theirs, ours) if args.all_nodes else []
        if lines:
            print(request, *lines, sep="\n  ", flush=True)
    print(f"{agreeing} of {len(requests)} roots agree; of those, both tools refuse {refused}")
    print(f"{same_nodes} of the {nodes} nodes in Spack's graphs are the same in hpcpkg's")
    return int(agreeing < LEAST_SHARE * len(requests))


if __name__ == "__main__":
    sys.exit(main())
