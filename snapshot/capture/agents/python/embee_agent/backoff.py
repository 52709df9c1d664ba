"""Has something that keeps failing tried ever less often."""

_LONGEST_PAUSE = 64


class Backoff:
    """After each further failure for the instances of one class, twice as many attempts are left out."""

    def __init__(self) -> None:
        # By the `id` of a class: how many to leave out now, and how many after the next failure.
        self._pauses: dict[int, tuple[int, int]] = {}

    def allows(self, value: object) -> bool:
        """Counts an attempt, and gives False if it is to be left out."""
        left, next_pause = self._pauses.get(id(type(value)), (0, 0))
        if left:
            self._pauses[id(type(value))] = (left - 1, next_pause)
        return not left

    def note(self, value: object, has_failed: bool) -> None:
        """Takes in the outcome of an attempt."""
        _, pause = self._pauses.pop(id(type(value)), (0, 1))
        if has_failed:
            self._pauses[id(type(value))] = (pause, min(pause * 2, _LONGEST_PAUSE))
