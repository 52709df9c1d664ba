"""Checks objects against an Alloy specification, from tests.

```python
embee.assert_conforms("list.als", my_list)
```
"""

from ._generate import State, generate, load_states
from ._server import EmbeeError
from ._spec import ConformanceError, EmbeeWarning, Result, Spec, adapt, assert_conforms
from ._watch import Account, Watch, checked, watch

__all__ = [
    "Account",
    "ConformanceError",
    "EmbeeError",
    "EmbeeWarning",
    "Result",
    "Spec",
    "State",
    "Watch",
    "adapt",
    "assert_conforms",
    "checked",
    "generate",
    "load_states",
    "watch",
]
