repo:
  namespace: locus
  api: v2.0
