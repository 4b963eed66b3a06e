"""Finding things in a plan."""

from collections.abc import Mapping
from functools import cached_property

from .plan import Plan, TaskKey


class PlanIndex:
    """A plan with its look-ups, each built once."""

    def __init__(self, plan: Plan) -> None:
        self.settings = plan.settings
        self.features = {feature.id: feature for feature in plan.features}
        self.tasks = {TaskKey(feature.id, task.id): task for feature in plan.features for task in feature.tasks}

    @cached_property
    def task_dependants(self) -> Mapping[TaskKey, list[TaskKey]]:
        dependants: dict[TaskKey, list[TaskKey]] = {key: [] for key in self.tasks}
        for key, task in self.tasks.items():
            for required in task.requires:
                dependants[TaskKey(key.feature, required)].append(key)
        return dependants

    @cached_property
    def feature_dependants(self) -> Mapping[str, list[str]]:
        dependants: dict[str, list[str]] = {name: [] for name in self.features}
        for feature in self.features.values():
            for required in feature.requires:
                dependants[required].append(feature.id)
        return dependants

    @cached_property
    def delivers(self) -> bool:
        return any(feature.delivery for feature in self.features.values())

    @cached_property
    def carriers(self) -> Mapping[TaskKey, TaskKey]:
        """For each task of the plan files, the one here that does it."""
        return {name: key for key in self.tasks for name in self.names_of(key)}

    def names_of(self, key: TaskKey) -> list[TaskKey]:
        """The task, and those that are folded into it."""
        return [key, *(TaskKey(key.feature, name) for name in self.tasks[key].covers)]

    def keys_of(self, feature: str) -> list[TaskKey]:
        return [TaskKey(feature, task.id) for task in self.features[feature].tasks]
