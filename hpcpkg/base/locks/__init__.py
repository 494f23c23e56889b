"""Locks between processes: ``exclusive`` for a block, ``inheritable`` and ``folder`` for builds."""
