"""The compiled entry points. Each module has its own cache key, and is compiled when first called."""
