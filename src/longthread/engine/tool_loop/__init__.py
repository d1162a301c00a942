"""The opt-in loop in which the proxy offers the ctx_* tools and answers their calls unseen."""
