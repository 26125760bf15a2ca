"""The public surface, written down so that a later release can be held to it.

    python tests/released_api.py 0.1.0

describes the installed lowdim in tests/data/api_0.1.0.json. Run it for each release.
"""

import dataclasses
import inspect
import json
import sys

from support import DATA

import lowdim

MODULES = [lowdim, lowdim.datasets, lowdim.estimators, lowdim.plot]


def parameters(function):
    """The name, kind and default of each, in order."""
    return [
        [each.name, each.kind.name, repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def describe(value):
    if not callable(value):
        return {}
    found = {}
    if inspect.isfunction(value):
        return {"parameters": parameters(value)}
    ours = [base for base in value.__mro__ if base.__module__.startswith("lowdim")]
    names = {name for base in ours for name in vars(base)}
    if dataclasses.is_dataclass(value):
        names |= {field.name for field in dataclasses.fields(value)}
    found["bases"] = [base.__name__ for base in ours[1:] if base.__name__ in PUBLIC]
    found["members"] = {
        name: parameters(member) if inspect.isfunction(member) else None
        for name in sorted(names)
        if name[0] != "_" and not name.startswith("set_")  # scikit-learn writes those.
        for member in [inspect.getattr_static(value, name, None)]
    }
    made_by_users = value in (lowdim.Curvilinear, lowdim.Minkowski)
    if made_by_users or hasattr(value, "get_params"):
        found["parameters"] = parameters(value)
    return found


PUBLIC = {name for module in MODULES for name in module.__all__}


def surface():
    return {
        f"{module.__name__}.{name}": describe(getattr(module, name))
        for module in MODULES
        for name in module.__all__
    }


if __name__ == "__main__":
    lines = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in surface().items())
    with (DATA / f"api_{sys.argv[1]}.json").open("x") as file:
        file.write("{\n" + ",\n".join(lines) + "\n}\n")
