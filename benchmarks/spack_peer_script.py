"""Run by ``spack python``: writes the arguments for each spec of a JSON file to another."""

import json
import os
import sys
import traceback
from pathlib import Path

from spack.build_environment import setup_package
from spack.package import Spec, create_builder

sys.path.insert(0, os.path.dirname(sys.argv[0]))
from configure_call import configure_words


def answer(graph, name):
    package = Spec.from_json(json.dumps(graph))[name].package
    setup_package(package, dirty=False)
    os.makedirs(package.stage.source_path, exist_ok=True)
    os.chdir(package.stage.source_path)
    return configure_words(package, create_builder(package))


def answer_in_child(graph, name):
    """Setting a package up changes the environment and the recipes' modules."""
    reading, writing = os.pipe()
    if child := os.fork():
        os.close(writing)
        with open(reading) as pipe:
            text = pipe.read()
        os.waitpid(child, 0)
        return json.loads(text)
    try:
        result = answer(graph, name)
    except Exception as error:
        result = traceback.format_exception_only(type(error), error)[-1].strip()
    with open(writing, "w") as pipe:
        json.dump(result, pipe)
    os._exit(0)


questions, answers = map(Path, sys.argv[1:])
results = [answer_in_child(graph, name) for graph, name in json.loads(questions.read_text())]
answers.write_text(json.dumps(results))
print(f"answered for {len(results)} specs")
