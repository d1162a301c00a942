"""The index in a team's store, with tsvector, trigrams and pgvector. Migration 0011 has its tables and policies."""
