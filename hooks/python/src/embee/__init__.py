"""Checks objects against an Alloy specification, from tests.

```python
embee.assert_conforms("list.als", my_list)
```
"""

from ._generate import State, generate, load_states
from ._server import EmbeeError
from ._spec import ConformanceError, Result, Spec, assert_conforms
from ._watch import Watch, checked, watch

__all__ = [
    "ConformanceError",
    "EmbeeError",
    "Result",
    "Spec",
    "State",
    "Watch",
    "assert_conforms",
    "checked",
    "generate",
    "load_states",
    "watch",
]
