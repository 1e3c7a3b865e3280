"""The generator's one kind of failure."""


class CatalogueError(Exception):
    """The packages and the tables leave something undecided. The message says which table to edit."""
