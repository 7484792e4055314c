"""Plans a job on a model of a DGX H100, then books tasks on two of them."""

import locus

node = locus.discover("example:dgx-h100")  # without an argument: this machine
for rank in locus.plan(node, ranks=4).ranks:
    print(rank)

allocator = locus.Allocator([node] * 2)
running = []
while task := allocator.allocate(cores_per_rank=4, gpus_per_rank=0.5):
    running.append(task)
print(f"{len(running)} tasks fit; the last is on node {running[-1].nodes[0]}")

running.pop().release()
print("after a release:", allocator.allocate(gpus_per_rank=0.5))
