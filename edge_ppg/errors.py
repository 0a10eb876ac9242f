"""Errors that a user can act on. Bad signal is never one of them: it gives a withheld value."""


class EdgePpgError(Exception):
    """Base class. The message is one line that names the cause and, where there is one, the fix."""


class InputError(EdgePpgError, ValueError):
    """A file, an array or an option cannot be used as given."""


class BundleError(EdgePpgError):
    """A model bundle is missing, damaged or too new."""


class MissingExtraError(EdgePpgError):
    """A command needs an optional dependency."""

    def __init__(self, purpose: str, extra: str) -> None:
        super().__init__(
            f"{purpose} needs the '{extra}' extra: in the checkout, run pip install '.[{extra}]'"
        )
