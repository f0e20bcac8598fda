"""MkDocs hooks. events.py connects the other modules to the build."""
