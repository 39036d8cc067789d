"""From posterior draws to the tables that users read."""
