"""Names for what is added to a graph."""

from edgert.toolkit.graph.graphs import Graph, names_in


class Names:
    """A graph that edgert has written already holds names of the same pattern."""

    def __init__(self, graph: Graph) -> None:
        self._taken = names_in(graph)

    def new(self, wanted: str) -> str:
        while wanted in self._taken:
            wanted += "_"
        self._taken.add(wanted)
        return wanted
