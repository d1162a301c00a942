# The settings that `longthread run omp` lays over the user's own.
compaction:
  idleEnabled: false
  # These two rewrite old results, which voids the cache and the signed reasoning.
  supersedeReads: false
  dropUseless: false
  # For /compact: the one method whose summary the proxy can write.
  methodOrder: [soft]
