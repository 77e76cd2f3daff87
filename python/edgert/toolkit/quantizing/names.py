"""Names for what is added to a graph."""

from edgert.toolkit.graph.graphs import Graph, all_graphs


class Names:
    """A graph that edgert has written already holds names of the same pattern."""

    def __init__(self, graph: Graph) -> None:
        self._taken: set[str] = set()
        for each in all_graphs(graph):
            self._taken.update(part.name for part in (*each.node, *each.input, *each.initializer))
            self._taken.update(name for node in each.node for name in node.output)

    def new(self, wanted: str) -> str:
        while wanted in self._taken:
            wanted += "_"
        self._taken.add(wanted)
        return wanted
