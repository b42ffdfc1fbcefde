"""Playing and learning in an environment.

Gymnasium is imported only once an environment is opened, so that reading a saved agent is quick.
"""

from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import gymnasium

Env: TypeAlias = "gymnasium.Env[Any, Any]"
Vector: TypeAlias = "gymnasium.vector.VectorEnv[Any, Any, Any]"
