"""``python -m hpcpkg``."""

from hpcpkg.cli.main import main

raise SystemExit(main())
