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

_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_PYTHON = re.compile(r"(python|pypy)[\d.]*[dt]?")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
# In a shell's command: a Python that is isolated, or that comes after its variables were reset.
_HIDING = re.compile(
    r"""\bpython[\d.]*["']?(\s+-[a-bd-ln-zA-VY]+)*\s+-[a-bd-ln-zA-VY]*[IES]"""
    r"|(\bPYTHONPATH=(?!\S*\$\{?PYTHONPATH)|\benv\s+(-i?\s|--ignore-e)|(unset|-u)\s+PYTHONPATH)"
    r".*\b(python|pytest|\w+\.py\b)",
    re.DOTALL,
)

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

    def _fork_exec(self, original: Callable[..., int], *given: Any) -> int:
        argv, paths, close, kept, folder, variables, *rest = given
        if variables is None:
            environment = dict(os.environb)
        else:
            environment = dict(variable.partition(b"=")[::2] for variable in variables)
        followed = self._environment(environment)
        if followed != environment:
            variables = [name + b"=" + value for name, value in followed.items()]
        argv = self._command(paths[0], argv, followed) if paths and argv else argv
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

    def _command(self, path: Any, argv: Sequence[Any], environment: Environment) -> Sequence[Any]:
        if isinstance(path, int) or environment[b"EMBEE_CAPTURE"] != self._run:
            return argv
        program, words = os.path.basename(os.fsdecode(path)), [os.fsdecode(word) for word in argv]
        if program in (*_SHELLS, "env"):
            self._inspect(" ".join(words))
        if not _PYTHON.fullmatch(program):
            return argv
        options, is_isolated, rest = _split_options(words[1:])
        if not is_isolated or {"-V", "--version", "-h", "--help"} & set(options):
            return argv
        if rest[:1] in ([], ["-"]) or "-i" in options:
            self._escape("a child Python read its program from standard input, with -I, -E or -S")
            return argv
        command = [words[0], *options, os.path.join(_FOLDER, "isolated.py"), *rest]
        return [os.fsencode(word) for word in command]

    def _inspect(self, command: str) -> None:
        # The command itself is the program's data, which a message must not carry.
        if _HIDING.search(command):
            self._escape(
                "a shell command started Python with -I, -E or -S, or replaced PYTHONPATH;"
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
