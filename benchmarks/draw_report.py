"""Prints the outcome of a random draw, from the records that spack_draw.py keeps."""

from collections import Counter, defaultdict

PASSING_PERCENT = 95


def has_passed(record):
    return "labels" in record and "failed" not in record


def fails_in_spack_too(record):
    theirs = record.get("peer", {})
    return "failed" in record and all(record[k] == theirs.get(k) for k in ("failed", "package"))


def marked_line(excerpt):
    """The line that hpcpkg marks as the error in an excerpt of a build's log; empty if none."""
    return next((line[1:].strip() for line in excerpt if line.startswith(">")), "")


def line_of(name, record):
    ran = ", ".join(f"{count} {kind}" for kind, count in record.get("ran", {}).items())
    outcome = f"passed: {ran or 'nothing to run'}"
    if "failed" in record:
        outcome = f"FAILED ({record['failed']}) in {record['package']}: {record['cause']}"
    return f"{name.split()[0]}@{record['version']} [{' '.join(record['labels'])}] {outcome}"


def listed(counts, most=None):
    return ", ".join(f"{name} {count}" for name, count in counts.most_common(most)) or "none"


def report(records, strata, is_chosen):
    """Print the draw's figures and failures, and return whether it meets the target."""
    drawn = {name: record for name, record in records.items() if "labels" in record}
    others = [record for record in records.values() if "labels" not in record]
    reasons = Counter(record["passed over"] for record in others)
    lacked = (r["about"] for r in others if r["passed over"] == "a dependency has no source")
    passed = [record for record in drawn.values() if has_passed(record)]
    print(f"\n{len(drawn)} drawn in {len(records)} turns")
    print("passed over:", listed(reasons))
    print("dependencies with no source:", listed(Counter(n for names in lacked for n in names), 12))
    print("drawn:", listed(Counter(label for labels in strata.taken for label in labels)))
    print("strata that lack recipes:", listed(strata.lacking))
    print("run:", listed(sum((Counter(record["ran"]) for record in passed), Counter())))
    causes = {False: defaultdict(list), True: defaultdict(list)}
    for name, record in drawn.items():
        if "failed" in record:
            theirs = record.get("peer")
            remark = f" (Spack: {theirs.get('cause', 'passes')})" if theirs is not None else ""
            cause = f"{record['failed']}, in {record['package']}: {record['cause']}"
            causes[fails_in_spack_too(record)][cause].append(name + remark)
    for is_shared, heading in enumerate(["failures", "failures that Spack has too"]):
        print(f"{heading}: {sum(map(len, causes[is_shared].values()))}")
        for cause, names in sorted(causes[is_shared].items(), key=lambda item: -len(item[1])):
            print(f"  {cause}\n    {', '.join(names)}")
    retried = sum(record["was retried"] for record in passed)
    print(
        f"{len(passed)} of {len(drawn)} build and run, {retried} of them only on a later attempt;"
        f" {sum(record['has_machine_code'] for record in passed)} installed machine code,"
        f" and {sum(not record['ran'] for record in passed)} had nothing to run"
    )
    shared = sum(map(fails_in_spack_too, drawn.values()))
    if shared:
        print(f"that is {len(passed)} of {len(drawn) - shared} apart from Spack's failures")
    is_narrowed = reasons["too costly"] or reasons["another build system"] or is_chosen
    is_fair = strata.is_full and not (strata.lacking or is_narrowed or retried)
    if not is_fair:
        print("this is a working draw: it is not whole, or was narrowed, or was retried")
    return is_fair and 100 * len(passed) >= PASSING_PERCENT * (len(drawn) - shared)
