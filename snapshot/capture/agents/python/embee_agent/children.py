"""Carries the agent into the programs that this one starts.

A child inherits the two variables that start the agent, unless it is given an environment of its
own. So the functions that start programs are wrapped, and put the variables back. A Python that is
told to ignore them, by `-I`, `-E` or `-S`, is started through `isolated.py`. Where neither is
possible, the child is reported as an escape.
"""

import _posixsubprocess
import functools
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import scripts

_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_PYTHON = re.compile(r"(python|pypy)[\d.]*[dt]?")

Environment = dict[bytes, bytes]


class Follower:
    """Wraps the functions through which Python starts a program."""

    def __init__(self, escape: Callable[[str], None], before_exec: Callable[[], None]) -> None:
        self._escape, self._before_exec = escape, before_exec
        self._run = os.environb[b"EMBEE_CAPTURE"]
        self._execve = os.execve
        _wrap(_posixsubprocess, "fork_exec", self._fork_exec)
        if hasattr(sys.modules.get("subprocess"), "_fork_exec"):
            _wrap(sys.modules["subprocess"], "_fork_exec", self._fork_exec)
        for name in ("posix_spawn", "posix_spawnp"):
            _wrap(os, name, self._spawn)
        _wrap(os, "execve", self._exec)
        _wrap(os, "execv", lambda _, path, argv: self._exec(self._execve, path, argv, os.environb))
        _wrap(os, "system", self._system)

    def inspect_command(self) -> None:
        """Inspects the command that the launcher started, if that was not Python itself."""
        folder, _, command = os.environ.pop("EMBEE_COMMAND", "").partition("\n")
        if words := command.split("\n") if command else []:
            self._inspect_program(words[0], words, folder)

    def _fork_exec(self, original: Callable[..., int], *given: Any) -> int:
        argv, paths, close, kept, folder, variables, *rest = given
        if variables is None:
            environment = dict(os.environb)
        else:
            environment = dict(variable.partition(b"=")[::2] for variable in variables)
        followed = self._environment(environment)
        if followed != environment:
            variables = [name + b"=" + value for name, value in followed.items()]
        argv = self._command(paths[0], argv, followed, folder) if paths and argv else argv
        return original(argv, paths, close, kept, folder, variables, *rest)

    def _spawn(
        self, original: Callable[..., int], path: Any, argv: Any, env: Any, /, **options: Any
    ) -> int:
        followed = self._environment(os.environb if env is None else env)
        return original(path, self._command(path, argv, followed), followed, **options)

    def _exec(self, original: Callable[..., None], path: Any, argv: Any, env: Any) -> None:
        self._before_exec()
        followed = self._environment(env)
        original(path, self._command(path, argv, followed), followed)

    def _system(self, original: Callable[..., int], command: Any) -> int:
        import shlex

        self._inspect(os.fsdecode(command))
        restored = [
            f"export {os.fsdecode(name)}={shlex.quote(os.fsdecode(value))}; "
            for name, value in self._environment(os.environb).items()
            if os.environb.get(name) != value
        ]
        return original("".join(restored) + os.fsdecode(command))

    def _environment(self, given: Mapping[Any, Any]) -> Environment:
        environment = {os.fsencode(name): os.fsencode(value) for name, value in given.items()}
        # Another value means another capture, which this program has started itself.
        if environment.setdefault(b"EMBEE_CAPTURE", self._run) == self._run:
            own = os.fsencode(_FOLDER)
            entries = environment.get(b"PYTHONPATH", b"").split(b":")
            others = [] if entries == [b""] else [entry for entry in entries if entry != own]
            environment[b"PYTHONPATH"] = b":".join([own, *others])
        return environment

    def _command(
        self, path: Any, argv: Sequence[Any], environment: Environment, folder: Any = None
    ) -> Sequence[Any]:
        if isinstance(path, int) or environment[b"EMBEE_CAPTURE"] != self._run:
            return argv
        program, words = os.path.basename(os.fsdecode(path)), [os.fsdecode(word) for word in argv]
        if not _PYTHON.fullmatch(program):
            self._inspect_program(program, words, os.fsdecode(folder or ""))
            return argv
        options, is_isolated, rest = _split_options(words[1:])
        if not is_isolated or {"-V", "--version", "-h", "--help"} & set(options):
            return argv
        if rest[:1] in ([], ["-"]) or "-i" in options:
            self._escape("a child Python read its program from standard input, with -I, -E or -S")
            return argv
        command = [words[0], *options, os.path.join(_FOLDER, "isolated.py"), *rest]
        return [os.fsencode(word) for word in command]

    def _inspect_program(self, program: str, words: list[str], folder: str) -> None:
        if os.path.basename(program) in (*scripts.SHELLS, "env"):
            # What follows `-c` starts a command.
            self._inspect(" ".join(["-c;" if word == "-c" else word for word in words]), folder)
        elif words and os.sep in words[0]:
            self._inspect(scripts.script_text(os.path.join(folder, words[0])), folder)

    def _inspect(self, command: str, folder: str = "") -> None:
        # The command itself is the program's data, which a message must not carry.
        if command and scripts.hides_python(command, folder):
            self._escape(
                "a shell command or script starts Python with -I, -E or -S, or replaces PYTHONPATH;"
                " add to that variable instead, as in PYTHONPATH=src:$PYTHONPATH"
            )


def _wrap(module: object, name: str, replacement: Callable[..., object]) -> None:
    original = getattr(module, name)

    @functools.wraps(original)
    def wrapper(*args: object, **kwargs: object) -> object:
        return replacement(original, *args, **kwargs)

    setattr(module, name, wrapper)
    if original in os.supports_fd:
        os.supports_fd.add(wrapper)


def _split_options(words: list[str]) -> tuple[list[str], bool, list[str]]:
    """An interpreter's options, whether they keep the agent out, and what it is to run.

    `-Ic code x` gives `["-I"]`, True and `["-c", "code", "x"]`.
    """
    options: list[str] = []
    rest = list(words)
    while rest and rest[0].startswith("-") and rest[0] != "-":
        word = rest.pop(0)
        if word == "--":
            break
        if word.startswith("--"):
            has_value = word == "--check-hash-based-pycs" and rest
            options += [word, rest.pop(0)] if has_value else [word]
            continue
        for place, letter in enumerate(word[1:], start=2):
            if letter not in "cmWX":
                options.append(f"-{letter}")
                continue
            value = word[place:] or (rest.pop(0) if rest else "")
            if letter in "cm":
                return options, _isolates(options), [f"-{letter}", value, *rest]
            options.append(f"-{letter}{value}")
            break
    return options, _isolates(options), rest


def _isolates(options: list[str]) -> bool:
    return not {"-I", "-E", "-S"}.isdisjoint(options)
