"""The options of the methods that follow paths through a graph."""

from typing import Any

from lowdim._core.warnings import argument, warn
from lowdim._data.options import check_choice, check_count
from lowdim._data.spaces.metrics import Curvilinear, Metric
from lowdim._graph.source import Source
from lowdim._methods.base.prototypes import Links, Prototypes


def graph_metric(
    k: int | None, radius: float | None, metric: Any, p: int
) -> Curvilinear:
    """The metric of a method that takes the graph options."""
    curvilinear = Curvilinear(k, radius=radius, base=metric)
    warn_if_few_neighbors(k, p)
    return curvilinear


def warn_if_few_neighbors(k: int | None, p: int) -> None:
    if k is not None and k <= check_count("p", p):
        remedy = (
            f"Raise {argument('k')}."
            if argument("k") != "k"
            else "The second argument is k, the neighbour count; to set the dimension, "
            "write p=."
        )
        warn(
            f"{argument('k')}={k} neighbours are few for a map of {argument('p')}={p} "
            f"dimensions. {remedy}"
        )


def check_links(links: Links, prototypes: Prototypes, metric: Metric) -> None:
    if check_choice("links", links, ("neighbors", "data")) == "data":
        if prototypes is None:
            raise ValueError(
                "links='data' joins prototypes, so it needs prototypes=, such as a "
                "tenth of the rows."
            )
        if isinstance(metric, Curvilinear) and (metric.k or metric.radius):
            raise ValueError("links='data' replaces k and radius. Give only one.")


def check_neighbors(source: Source, prototypes: Prototypes) -> None:
    assert isinstance(source.metric, Curvilinear)
    if source.is_graph:
        raise ValueError("A sparse precomputed X is the graph. Leave neighbors out.")
    if prototypes is not None:
        raise ValueError(
            "neighbors links the rows, which prototypes replace. Give only one."
        )
    if source.metric.radius:
        raise ValueError(
            "neighbors holds a count of nearest rows, which radius replaces. Give "
            "only one."
        )
