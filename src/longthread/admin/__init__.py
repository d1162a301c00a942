"""Care of the data: backups, retention and metrics."""
