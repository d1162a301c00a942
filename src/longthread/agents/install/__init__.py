"""Making the proxy permanent in an agent's own config, and taking it out again."""
