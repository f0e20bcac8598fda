"""Python that runs in the reader's browser, with NumPy and the library alone."""
