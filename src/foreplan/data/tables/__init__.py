"""Tables as people save them: cells, IDs, trial tables, designs, covariates and exclusion lists."""
