"""The diagrams. Each public module has a `draw` function that yields (name, axes) pairs."""
