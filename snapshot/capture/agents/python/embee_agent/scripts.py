"""Reads shell commands and scripts for a Python that they would start without the agent."""

import os
import re

SHELLS = ("sh", "bash", "dash", "zsh", "ksh")

# A Python that is isolated, or that comes after its variables were reset.
_HIDING = (
    r"""(?s)(\bpython[\d.]*|\$\{?PYTHON\}?)["']?(\s+-[a-bd-ln-zA-VY]+)*\s+-[a-bd-ln-zA-VY]*[IES]"""
    r"|(\bPYTHONPATH=(?!\S*\$\{?PYTHONPATH)|\benv\s+(-i?\s|--ignore-e)|(unset|-u)\s+PYTHONPATH)"
    r".*(\bpython|\bpytest|\w\.py\b|\$\{?PYTHON\b)"
)
# A file that a shell is told to read, or a program that is named by its path. What is found on the
# `PATH` is an installed tool, which has a Python of its own if any.
_SCRIPT = (
    rf"""(?m)(?:\b(?:{"|".join(SHELLS)}|source)|(?:^|[;&|\s])\.)\s+(?:-\w+\s+)*["']?([\w./-]+)"""
    r"""|(?:^|[;&|(]|\b(?:exec|then|do|env)\s)\s*(?:\w+=\S*\s+)*["']?([\w.-]*/[\w./-]+)"""
)
_SHEBANG = rf"#!.*\b({'|'.join(SHELLS)})\b"
_MOST_SCRIPTS = 32
_LONGEST_SCRIPT = 1 << 16


def hides_python(command: str, folder: str = "") -> bool:
    """Whether a command does, or one of the scripts that it leads to from a folder."""
    texts, read = [command], set[str]()
    for text in texts:
        if re.search(_HIDING, text):
            return True
        for sourced, started in re.findall(_SCRIPT, text):
            path = os.path.join(folder, sourced or started)
            if path not in read and len(read) < _MOST_SCRIPTS:
                read.add(path)
                texts.append(script_text(path, needs_shebang=not sourced))
    return False


def script_text(path: str, needs_shebang: bool = True) -> str:
    """A shell script without its comments, or nothing for any other file."""
    # Reading a named pipe would take its data from the program.
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="latin-1") as file:
            text = file.read(_LONGEST_SCRIPT)
    except OSError:
        return ""
    if "\0" in text or (needs_shebang and not re.match(_SHEBANG, text)):
        return ""
    return re.sub(r"(?m)^\s*#.*", "", text)
