"""The sampler and its diagnostics."""
