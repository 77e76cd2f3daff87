"""Offline work. Nothing here is imported by `import edgert`."""
