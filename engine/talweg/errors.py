"""The errors that users see.

Each message says what is wrong, where, and what to do, and is shown as it is.
"""

NO_TEMPORARY_SPACE = (
    "the folder for temporary files is full or read-only. Free some space, or name another folder "
    "in the environment variable TMPDIR"
)


class TalwegError(Exception):
    """An error whose message is meant for the user."""


class DataError(TalwegError):
    """The data cannot be read, or cannot be learned from."""


class GraphError(TalwegError):
    """The edit is not allowed, or the graph cannot run."""


class SettingsError(TalwegError):
    """A setting is out of range, or the settings make no sense together."""


class FileError(TalwegError):
    """A file cannot be opened or written."""


class OutOfMemory(TalwegError):
    """The error that the user sees in place of a MemoryError."""

    def __str__(self) -> str:
        return "There is not enough memory. Use a smaller network, batch or table."
