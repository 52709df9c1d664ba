"""What gdb runs. The launcher puts the Python agent's package beside this file."""

import os
import sys

sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

from embee_gdb import process

process.run()
