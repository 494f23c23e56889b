"""Damages samples so that they still get past the parser, and reach the code behind it."""

import json
from functools import lru_cache

import yaml

WORDS = [
    *("", " ", "\0", "\n", "é", "²", "٣", "\udcff", "\ud800", "\u00a0", "\u2013", "x" * 300),
    *("0", "-1", "1e999", "nan", "9" * 5000, "true", "none", "all", "default", "when", "group"),
    *("/", ".", "..", "~", "~nobody/", "$", "${", "$env", "$^", "file://", "://[", "{", "}", "*"),
    *"@:=,+%^[]()'\"\\-#&!|>",
    *("++", "==", ":=", "::", "^[", "%[", "when=", "virtuals=", "deptypes=", "target=", "arch="),
    *("cflags=", "cuda_arch=", "host_glibc=", "{name}", "{hash:", "{9999999999}", " in ", "not "),
]


def mutated_text(random, text):
    start = random.randint(0, len(text))
    end = min(len(text), start + random.choice([0, 0, 1, 3, 12, len(text)]))
    source = random.randint(0, len(text))
    piece = random.choice([random.choice(WORDS), random.choice(WORDS), text[source : source + 12]])
    return text[:start] + piece + text[end:]


def mutated_bytes(random, data):
    changed = bytearray(data)
    for _ in range(random.randint(1, 3)):
        at = random.randint(0, len(changed))
        piece = random.choice([random.randbytes(1), b"\0", b"\xff", b"7", b"-"])
        changed[at : at + random.choice([1, 1, 1, 0, 4])] = piece
    return bytes(changed)


def places(value):
    """Each container in ``value``, with each of its keys."""
    if isinstance(value, (dict, list)):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutate_tree(random, tree):
    """Change one value, key or shape."""
    found = list(places(tree))
    if not found:
        return
    (parent, key), (donor, other) = random.choice(found), random.choice(found)
    old, word = parent[key], random.choice(WORDS)
    action = random.randrange(8)
    if action == 0:
        del parent[key]
    elif action == 1 and isinstance(parent, dict):
        parent[random.choice([str(other), word, mutated_text(random, key)])] = parent.pop(key)
    elif action == 2:
        parent[key] = json.loads(json.dumps(donor[other]))
    elif action < 5 or not isinstance(old, str):
        shapes = [None, True, 1, [], {}, [None], [old], {str(other): old}, {word: None}]
        parent[key] = random.choice([*shapes, word, word, word])
    else:
        parent[key] = mutated_text(random, old)


def mutated_spec(random, data):
    text = data.decode(errors="surrogateescape")
    for _ in range(random.randint(1, 3)):
        text = mutated_text(random, text)
    return text.replace("\ud800", "").encode(errors="surrogateescape")


@lru_cache(maxsize=1000)
def as_json(data):
    return data if data.startswith(b"{") else json.dumps(yaml.load(data, yaml.BaseLoader))


def mutated_document(random, data):
    """YAML or JSON with a few changes to its tree or, now and then, to its text."""
    try:
        tree = json.loads(as_json(data))
        if random.random() < 0.9:
            for _ in range(random.randint(1, 3)):
                mutate_tree(random, tree)
            return json.dumps(tree, indent=1).encode()
    except (ValueError, OverflowError, yaml.YAMLError, RecursionError):
        pass
    return mutated_spec(random, data)
