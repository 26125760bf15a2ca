"""Copy the package, with the shared options' descriptions written out.

    docstrings.py SOURCE DESTINATION

A line ``$option`` in a docstring stands for that option's text below. The build runs
this, so that an editor, which reads the installed source, shows the whole docstring.
"""

import re
import sys
import textwrap
from pathlib import Path

NOT_INSTALLED = {".build", ".h", ".pxd", ".pyc", ".pyx"}

SHARED = {
    "X": """
        X : array-like or sparse matrix of shape (N, d)
            The rows to map. With ``metric="precomputed"``, their distances, square
            or condensed.""",
    "p": """
        p : int, default 2
            The dimension of the map.""",
    "variables": """
        variables : DataFrame, Series, dict of name to entries, or array-like
            What is to explain X, with an entry for each row. Text, booleans and
            categoricals are categories, and dates are numbers. None may be missing.
            In a dict, a 2-D array or a frame is one term of several columns.""",
    "given": """
        given : DataFrame, Series, dict of name to entries, or array-like, optional
            Variables whose effects are taken out of X and of `variables` first.""",
    "strata": """
        strata : array-like of shape (N,), optional
            A block for each row, such as its site or subject. Rows are then shuffled
            only within their blocks. What is constant within every block is tested by
            shuffling whole blocks, among those of equal size.""",
    "sample_weight": """
        sample_weight : array-like of shape (N,), optional
            How much each row counts. Whole weights give what repeating the rows would,
            and of others only the proportions matter. A row of weight 0 is only
            placed.""",
    "k": """
        k : int, optional
            How many nearest neighbours each row is linked to. The default is
            min(10, N − 1).""",
    "eigenmap_k": """
        k : int, optional
            How many nearest neighbours each row is linked to. The default is
            min(10, N − 1), or up to 100 of its edges if `X` is a graph.""",
    "radius": """
        radius : float, optional
            Link all rows within this distance, in place of `k`. Past 10,000 rows, a row
            is linked to at most its 32 nearest.""",
    "metric": """
        metric : str, Minkowski, Gower, Curvilinear or callable, default "euclidean"
            How to measure the distance between two rows: "manhattan", "cosine",
            "braycurtis", "jaccard", "mixed" for a table with categories, dates or gaps,
            another of the manual's metrics, "precomputed", or a function of two
            rows.""",
    "graph_metric": """
        metric : str, Minkowski, Gower or callable, default "euclidean"
            The metric that gives the links their lengths. With "precomputed", a
            sparse `X` is the graph itself, and `k` and `radius` do not apply.""",
    "neighbors": """
        neighbors : Neighbors or sparse matrix, optional
            An earlier search of the same rows under the same metric, or another
            library's graph of their distances, to use in place of a new search.""",
    "neighbors_metric": """
        metric : str, Minkowski or callable, optional
            How to measure the distance between two rows. The default is the metric of
            `neighbors`, or else "euclidean". With "precomputed", `X` holds distances,
            or if it is sparse, the graph itself. With "affinity", which `lle` does not
            take, it holds link strengths: larger is closer, and 0 is no link.""",
    "correction": """
        correction : None, "lingoes" or "cailliez"
            Make the distances Euclidean by the least constant c that does so.
            Lingoes adds 2c to each δ², and Cailliez adds c to each δ.""",
    "distance_fields": """
        exact : bool
            False if the fit used prototypes, or landmarks. With landmarks, its
            figures are estimates for all rows.
        landmarks : ndarray or None
            The row numbers of the landmarks.
        codebook : Codebook or None
            The prototypes, if the fit used any.
        prototype_embedding : ndarray of shape (m, p) or None
            Their places on the map.""",
    "weights": """
        weights : array-like, optional
            A weight for each pair of rows, square or condensed. Weight 0, like NaN
            in a precomputed matrix, marks a pair as missing.""",
    "landmarks": """
        landmarks : "auto", int or None, default "auto"
            Fit on this many sampled rows, and place the rest. "auto" is exact up to
            10,000 rows and linear in N beyond, where the sample also takes in small
            groups that lie far from the others. None is always exact.""",
    "prototypes": """
        prototypes : int or Codebook, optional
            Quantize the rows into this many prototypes, map those, and interpolate
            every row between them. `init`, and the result's figures, then refer to
            the prototypes.""",
    "links": """
        links : "neighbors" or "data", default "neighbors"
            "data" links the two nearest prototypes of each row, in place of `k`. It
            needs `prototypes`.""",
    "neighborhood": """
        neighborhood : (float, float), default (1.2, 0.04)
            The reach λ of F at the start and at the end, as fractions of the data's
            robust diameter: the 90th percentile of its distances. If even the nearest
            rows lie a quarter of that apart, λ ends no lower than their distance.
        weighting : "step" or "exponential", default "step"
            F(d) is 1 up to d = λ and 0 beyond, or else exp(−d/λ).""",
    "epochs": """
        epochs : int
            How many passes the schedule lasts.""",
    "init": """
        init : "auto", "random" or array-like, default "auto"
            The map to start from, with one point for each row or prototype. "auto"
            is classical scaling. A map in other units than the data's is resized.""",
    "embedding_init": """
        init : "auto", "random" or array-like, default "auto"
            The map to start from, with one point for each row. "auto" is PCA, or
            classical scaling under another metric. An earlier map is refined where
            it lies, so that the two can be compared.""",
    "supervision": """
        y : array-like of shape (N,), optional
            A class for each row, with None, NaN or −1 where it is unknown. Links
            between two classes are weakened, so the classes come apart.
        supervision : "auto" or float, default "auto"
            From 0 to 1: how far `y` is trusted. "auto" trusts it as far as neighbours
            predict it beyond chance, so labels that mean nothing change nothing.""",
    "pin": """
        pin : array-like of shape (N, p), DataFrame or Projection, optional
            Places for some rows, with NaN for the others, or an earlier map. Labelled
            pins pair by label, and fewer unlabelled ones pin the first rows. The map
            comes back in the pins' coordinates.
        stiffness : float, default inf
            Infinity holds the pinned rows exactly. A finite value is a spring: at 1, a
            row whose neighbours have changed moves to them, and the others stay.""",
    "as_frame": """
        as_frame : bool, default False
            Return a pandas DataFrame, with the labels of its rows and columns.""",
    "n_init": """
        n_init : int, optional
            How many starts to try. By default, the smaller the problem, the more.""",
    "max_iter": """
        max_iter : int
            The most iterations from one start. Running out gives a warning.""",
    "tol": """
        tol : float
            Stop once an iteration lowers the error by less than this share of it.""",
    "rng": """
        rng : int, numpy.random.Generator or None, default 0
            The source of randomness. The same call gives the same result, and None
            asks for fresh randomness.""",
    "workers": """
        workers : int, optional
            How many threads to use, which never changes the result. The default is
            all the CPUs that this process may use.""",
    "progress": """
        progress : "auto", bool or callable, default "auto"
            "auto" shows a bar on a terminal or in a notebook after two seconds. A
            callable receives each step, with ``stage``, ``done`` and ``total``.""",
}


def expanded(source: str) -> str:
    def describe(line: re.Match[str]) -> str:
        return textwrap.indent(textwrap.dedent(SHARED[line[2]]).strip(), line[1])

    return re.sub(r"(?m)^( +)\$(\w+)$", describe, source)


def copy_package(source: Path, destination: Path) -> None:
    wanted = {
        destination / path.relative_to(source): path
        for path in source.rglob("*")
        if path.is_file() and path.suffix not in NOT_INSTALLED
    }
    for stale in set(destination.rglob("*")) - set(wanted):
        if stale.is_file() and stale.suffix != ".pyc":
            stale.unlink()
    for copy, path in wanted.items():
        content = path.read_bytes()
        if path.suffix == ".py":
            content = expanded(path.read_text("utf-8")).encode()
        # An editable install runs this on every import, maybe beside another.
        if not (copy.exists() and copy.read_bytes() == content):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)


if __name__ == "__main__":
    copy_package(*map(Path, sys.argv[1:]))
