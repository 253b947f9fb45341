/* A tool on MPI's profiling interface, for LD_PRELOAD. It prints the calls that reach it. */
#include <mpi.h>
#include <stdio.h>

int MPI_Init_thread(int *count, char ***arguments, int required, int *provided) {
  puts("tool saw MPI_Init_thread");
  return PMPI_Init_thread(count, arguments, required, provided);
}

int MPI_Comm_rank(MPI_Comm comm, int *rank) {
  puts("tool saw MPI_Comm_rank");
  return PMPI_Comm_rank(comm, rank);
}

int MPI_Barrier(MPI_Comm comm) {
  puts("tool saw MPI_Barrier");
  return PMPI_Barrier(comm);
}

int MPI_Finalize(void) {
  puts("tool saw MPI_Finalize");
  return PMPI_Finalize();
}
