"""The Python capture agent. Its walker is also the one that the `embee` package uses."""
