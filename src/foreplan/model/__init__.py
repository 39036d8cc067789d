"""The population, formulas and the likelihood."""
