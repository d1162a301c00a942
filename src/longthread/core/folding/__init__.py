"""When to fold, and what a folded view holds."""
