"""The facts on each of the viewer's pages, and what its buttons do. They span all projects that are not ignored."""
