"""Getting a machine ready: editing the config, trying a model, and the user service."""
