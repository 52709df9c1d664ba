"""Starts the agent, and then a program, in a Python that would not load `sitecustomize`.

The command `python -I ARGUMENTS` becomes `python -I isolated.py ARGUMENTS`, where the arguments
start with a script, with `-m` or with `-c`.
"""

import os
import sys


def _run() -> None:
    import importlib.machinery
    import runpy

    here = os.path.dirname(os.path.abspath(__file__))
    # Python has put this folder first, unless it was told to put no folder there.
    has_own_folder = bool(sys.path) and os.path.realpath(sys.path[0]) == os.path.realpath(here)
    sys.path.insert(0, here)
    import embee_start

    embee_start.start()
    del sys.path[: 2 if has_own_folder else 1]

    main = sys.modules["__main__"] = type(sys)("__main__")
    mode, *rest = sys.argv[1:]
    is_script = mode not in ("-c", "-m")
    if is_script and not (os.path.isfile(mode) and not mode.endswith((".zip", ".pyz", ".pyc"))):
        sys.argv = [mode, *rest]
        runpy.run_path(mode, run_name="__main__")
        return
    if has_own_folder:
        first = {"-c": "", "-m": os.getcwd()}.get(mode, os.path.dirname(os.path.realpath(mode)))
        sys.path.insert(0, first)
    sys.argv = [mode, *rest] if is_script else [mode, *rest[1:]]
    if mode == "-m":
        # This is the function that the interpreter itself calls for `-m`.
        vars(runpy)["_run_module_as_main"](rest[0])
    elif mode == "-c":
        exec(compile(rest[0], "<string>", "exec"), vars(main))
    else:
        path = os.path.abspath(mode)
        loader = importlib.machinery.SourceFileLoader("__main__", path)
        vars(main).update(__file__=path, __loader__=loader, __cached__=None)
        exec(compile(loader.get_data(path), path, "exec"), vars(main))


_run()
