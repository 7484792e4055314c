"""mpirun -n 2 python mpi_allreduce.py, or the same with srun"""

import locus

rank = locus.bind()  # before MPI starts, which importing it does

from mpi4py import MPI  # noqa: E402

print(f"{rank} is one of {MPI.COMM_WORLD.allreduce(1)}\n", end="")
