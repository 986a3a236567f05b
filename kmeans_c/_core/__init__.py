"""The compiled core. Its sources are in src/; Python calls it through `bindings` alone."""
