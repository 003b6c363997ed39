"""What the running Ray cluster has, or can grow to have."""

from collections.abc import Callable
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy


def cpus_now() -> int:
    return max(int(ray.cluster_resources().get("CPU", 1)), 1)


def gpus_now() -> int:
    return int(ray.cluster_resources().get("GPU", 0))


def gpus_within_reach() -> int:
    """Those that it has or, if it has none, those that its autoscaler may start."""
    from ray._private.state import state

    most = (state.get_max_resources_from_cluster_config() or {}).get("GPU", 0)
    # With no stated limit, Ray gives the largest number there is.
    return gpus_now() or (int(most) if most < 2**31 - 1 else 1)


def beside_driver() -> dict[str, Any]:
    """Options for a task or an actor that must see the driver's disk, or outlive any other node."""
    node = ray.get_runtime_context().get_node_id()
    return {"num_cpus": 0, "scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=False)}


def through_driver() -> Callable[..., Any]:
    """A function that any worker can use to call another on the driver's machine."""
    options = beside_driver()

    def call(function: Callable[..., Any], *arguments: Any) -> Any:
        remote: Any = ray.remote(**options)(lambda function, *arguments: function(*arguments))
        return ray.get(remote.remote(function, *arguments))

    return call
