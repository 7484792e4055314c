---
- topology: none
  flat: true
- topology: racks
  cluster_default: true
  block:
    block_sizes: [2, 4]
    blocks:
      - block: b1
        nodes: n[1,3]
      - {block: b2, nodes: "n[2,4]"}
