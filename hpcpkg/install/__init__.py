"""Installs packages: solves, plans, fetches the sources, and hands the plan to an executor."""
