"""Puts the binary that `EMBEE_BUNDLE` names into the wheel, which is then for one platform."""

import os
import re
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleBinary(BuildHookInterface[Any]):
    """Installs the binary as the `embee` command, with no Python between it and its user."""

    def initialize(self, _version: str, build_data: dict[str, Any]) -> None:
        """Adds the binary to what is built."""
        if binary := os.environ.get("EMBEE_BUNDLE"):
            build_data["shared_scripts"][os.path.abspath(binary)] = "embee"
            build_data["pure_python"] = False
            build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
