"""One module for each command.

The module's name is the command's, with ``_`` for ``-``, and the first line of its docstring is
the summary. It defines ``configure(parser)`` and ``run(args, workspace)``.
"""
