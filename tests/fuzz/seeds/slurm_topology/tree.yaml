---
- topology: none
  flat: true
- topology: racks
  cluster_default: false
  block:
    block_sizes: [2, 4]
    blocks:
      - block: b1
        nodes: n[1,3]
      - {block: b2, nodes: "n[2,4]"}
- topology: switches
  cluster_default: true
  tree:
    switches:
      - switch: top
        children: s[0-1]
      - switch: s0
        nodes: &a n1
      - switch: s1
        nodes: *a
