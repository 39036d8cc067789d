"""Fitting, results, saving and loading: what `import foreplan` offers."""
