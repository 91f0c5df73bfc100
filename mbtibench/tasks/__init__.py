"""What is predicted, and how it is judged. `task=NAME` is conf/task/NAME.yaml and the module of that name here."""

import importlib
import pkgutil

from mbtibench.core.errors import UserError
from mbtibench.core.settings import build
from mbtibench.spec.schema import Component
from mbtibench.tasks.base import Task


def task_of(component: Component) -> Task:
    """The task that these settings describe, checked."""
    is_module = component.name in [module.name for module in pkgutil.iter_modules(__path__)]
    cls = getattr(importlib.import_module(f"{__name__}.{component.name}"), "TASK", None) if is_module else None
    if cls is None:
        raise UserError(f"task={component.name} does not exist; see conf/task")
    return build(cls, component.settings, "task")
