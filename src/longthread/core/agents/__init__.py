"""What each agent's traffic looks like."""
