"""A reporter whose warnings a test can read."""

from hpcpkg.base.report import Reporter


class WarningCollector(Reporter):
    """Collects warnings in ``messages``, and discards the rest."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def warn(self, message: str) -> None:
        self.messages.append(message)
