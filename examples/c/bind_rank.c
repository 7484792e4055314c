/* bind_rank [SOURCE]: plans this node, or one like example:frontier. On this node it then takes the
 * place of the first rank.
 *
 *   cc bind_rank.c $(pkg-config --cflags --libs locus) */

#include <locus/locus.h>
#include <stdio.h>

static void print_rank(const locus_rank* rank) {
  printf("rank %d: CPUs %s", rank->local_rank, rank->cpulist);
  for (size_t gpu = 0; gpu < rank->gpu_count; ++gpu) printf(", GPU %d", rank->gpus[gpu]);
  for (size_t nic = 0; nic < rank->nic_count; ++nic) printf(", %s", rank->nics[nic]);
  printf("\n");
}

static void print_plan(const locus_plan* plan) {
  for (const char* const* warning = locus_plan_warnings(plan); *warning; ++warning)
    (void)fprintf(stderr, "warning: %s\n", *warning);
  for (size_t rank = 0; rank < locus_rank_count(plan); ++rank)
    print_rank(locus_rank_at(plan, rank));
}

int main(int argc, char** argv) {
  const char* source[] = {"from", argv[argc - 1], NULL};
  locus_topology* node = NULL;
  locus_plan* plan = NULL;
  locus_status status = locus_discover(argc > 1 ? source : NULL, NULL, &node);
  if (status == LOCUS_OK) status = locus_make_plan(node, LOCUS_NONE, NULL, NULL, &plan);
  if (status == LOCUS_OK) print_plan(plan);
  if (status == LOCUS_OK && argc == 1) status = locus_bind(plan, 0, NULL);
  if (status != LOCUS_OK) (void)fprintf(stderr, "%s\n", locus_last_error());
  locus_plan_free(plan);
  locus_topology_free(node);
  return status;
}
