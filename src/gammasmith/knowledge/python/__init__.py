"""All that is particular to Python: building the graph, fetching examples, and reading scripts."""
