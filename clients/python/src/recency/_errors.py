"""Why a call failed."""


class RecencyError(Exception):
    """A failed call, after any retries."""


class Unreachable(RecencyError, ConnectionError):
    """No reply came. A write may have been applied all the same."""


class Problem(RecencyError):
    """The server's refusal (RFC 9457).

    `code` is stable, such as "memory_not_found"; it is "unexpected_reply" where a proxy or another service answered.
    `pointer` is the JSON pointer of the field at fault, such as "/pairs/3/x".
    """

    def __init__(self, status: int, code: str, title: str, detail: str, pointer: str | None = None) -> None:
        super().__init__(status, code, title, detail, pointer)
        self.status, self.code, self.title, self.detail, self.pointer = status, code, title, detail, pointer

    def __str__(self) -> str:
        place = f"{self.pointer}: " if self.pointer else ""
        return f"{place}{self.detail} ({self.status} {self.code})"
