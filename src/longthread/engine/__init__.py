"""The request path: from what the agent sent to what the provider gets, and back."""
