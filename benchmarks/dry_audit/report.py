"""Prints the findings by class and by cause, with the causes that most recipes lie above first."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from dry_audit.findings import BUG, ELSEWHERE, FAILING, GAP, REFUSAL, STOPPED
from hpcpkg.base.units import abridged
from hpcpkg_spack.names import package_name

REVIEWED = Path(__file__).with_name("recipe_faults.txt")


def reviewed_faults():
    """For each recipe, the errors that were found to be its own, each with the reason."""
    lines = (line for line in REVIEWED.read_text().splitlines() if line and line[0] != "#")
    faults = defaultdict(list)
    for name, error, reason in (map(str.strip, line.split(" | ")) for line in lines):
        faults[name].append((error, reason))
    return faults


def after_review(name, finding, faults):
    """``finding``, in the recipe ``name``, as a recipe's fault if it has been traced to one."""
    known = [*faults[name], *faults[package_name(finding.place.partition(":")[0])]]
    reasons = [reason for error, reason in known if error in finding.cause]
    is_known = reasons and finding.kind in (GAP, REFUSAL)
    return finding._replace(kind=BUG, evidence=reasons[0]) if is_known else finding


def recipes_above(graphs):
    """For each recipe, those that need it at any depth, in the graphs that they are audited in."""
    above = defaultdict(set)
    for file in set(graphs.file_of.values()):
        graph, below = graphs.read(file), {}
        for node in graph.in_order():
            children = graph.children(node)
            below[node.hash] = {n for each in children for n in (each.name, *below[each.hash])}
            for name in below[node.hash] if graphs.file_of.get(node.name) == file else ():
                above[name].add(node.name)
    return above


def report(graphs, results, total, everything):
    """Print it, and return the share that passes of the recipes that solve."""
    faults, above = reviewed_faults(), recipes_above(graphs)
    causes, classes = defaultdict(lambda: defaultdict(dict)), Counter()
    for name, findings in results.findings.items():
        findings = [after_review(name, each, faults) for each in findings]
        for each in findings:
            causes[each.kind][_general(each.cause)].setdefault(name, each)
        kinds = {each.kind for each in findings}
        classes[next((kind for kind in FAILING if kind in kinds), "pass")] += 1
    for kind in (*FAILING, *((STOPPED, ELSEWHERE) if everything else ())):
        print(f"\n{kind[0].upper()}{kind[1:]}\n{'recipes':>8}{'above':>7}")
        _print_causes(causes[kind], above)

    solving = len(graphs.file_of)
    print(f"\n{total} recipes: {solving} solve, {len(graphs.refusals)} do not")
    print(f"{classes['pass']:6} pass ({classes['pass'] / solving:.2%} of those that solve)")
    for kind in FAILING:
        print(f"{classes[kind]:6} {kind}")
    print(f"{solving - len(results.findings):6} not audited yet\nNot counted:")
    for kind in (STOPPED, ELSEWHERE):
        print(f"{len(set().union(*causes[kind].values())):6} {kind}")
    return classes["pass"] / solving


def _print_causes(causes, above):
    counts = {c: len(set().union(*(above[name] for name in found))) for c, found in causes.items()}
    for cause in sorted(causes, key=lambda cause: (-counts[cause] - len(causes[cause]), cause)):
        found = causes[cause]
        first = next(iter(found.values()))
        print(f"{len(found):8}{counts[cause]:7}  {cause}")
        evidence = f"; {_general(first.evidence)}" if first.evidence else ""
        print(f"{'':17}{abridged(list(found), 5)} ({first.step}, {first.place}{evidence})")


def _general(text):
    """``text`` without what differs between runs."""
    text = re.sub(
        r"/\S*?/work/(store/|tmp\w+/[^/\s]+)", lambda m: "" if m[1] == "store/" else "STAGE", text
    )
    return text[:200]
