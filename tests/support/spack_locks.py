"""Writes lockfiles in each of Spack's formats, from a short description."""

import json


def spack_lock(version, roots, nodes, target="x86_64", compiler=("gcc", "1.0")):
    """The text of a lockfile. ``roots`` has each request, with the key of its node.

    ``nodes`` has by key ``NAME@VERSION``, and then optional variants and needs. A need is a key, or
    ``VIRTUAL=KEY``. The variant ``external`` is a prefix.
    """
    specs = {}
    for key, (label, variants, needs) in nodes.items():
        name, _, number = label.partition("@")
        flags = {"cflags": [], "patches": ["0" * 64]}
        spec = {
            "version": number,
            "arch": {"platform": "linux", "platform_os": "other1", "target": {"name": target}},
            "namespace": "builtin",
            "parameters": {k: v for k, v in {**variants, **flags}.items() if k != "external"},
            "hash": key if version > 3 else "unused",
        }
        if "external" in variants:
            spec["external"] = {"path": variants["external"], "module": None}
        edges = [_edge(version, nodes, need) for need in needs]
        if version < 6:
            spec["compiler"] = dict(zip(("name", "version"), compiler))
        elif "external" not in variants:
            edges.append(_edge(version, {"cc": [compiler[0]]}, "c=cc", ["build"]))
        if version < 3:
            specs[key] = {name: {**spec, "dependencies": {e.pop("name"): e for e in edges}}}
        else:
            specs[key] = {"name": name, **spec, "dependencies": edges}
    if version >= 6:
        site = {"external": {"path": "/usr"}, "parameters": {}, "dependencies": []}
        specs["cc"] = {**specs[key], "name": compiler[0], "version": compiler[1], **site}
    group = {"group": "default"} if version >= 7 else {}
    listed = [{"hash": key, "spec": text, **group} for text, key in roots.items()]
    meta = {"file-type": "spack-lockfile", "lockfile-version": version}
    return json.dumps({"_meta": meta, "roots": listed, "concrete_specs": specs})


def _edge(version, nodes, need, types=("build", "link")):
    virtual, _, key = need.rpartition("=")
    edge = {"name": nodes[key][0].partition("@")[0], "build_hash" if version == 3 else "hash": key}
    if version < 5:
        return {**edge, "type": list(types)}
    return {**edge, "parameters": {"deptypes": list(types), "virtuals": [virtual] * bool(virtual)}}
