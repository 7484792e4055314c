/* bind_rank [SOURCE]: plans this node, or one like example:frontier. On this node it then takes the
 * place of the first rank.
 *
 *   cc bind_rank.c $(pkg-config --cflags --libs locus) */

#include <locus/locus.h>
#include <stdio.h>
#include <stdlib.h>

static void check(locus_status status) {
  if (status == LOCUS_OK) return;
  fprintf(stderr, "%s\n", locus_last_error());
  exit(status);
}

int main(int argc, char** argv) {
  const char* source[] = {"from", argv[argc - 1], NULL};
  locus_topology* node = NULL;
  locus_plan* plan = NULL;
  check(locus_discover(argc > 1 ? source : NULL, NULL, &node));
  check(locus_make_plan(node, LOCUS_NONE, NULL, NULL, &plan));
  locus_topology_free(node);

  for (const char* const* warning = locus_plan_warnings(plan); *warning; ++warning)
    fprintf(stderr, "warning: %s\n", *warning);
  for (size_t index = 0; index < locus_rank_count(plan); ++index) {
    const locus_rank* rank = locus_rank_at(plan, index);
    printf("rank %d: CPUs %s", rank->local_rank, rank->cpulist);
    for (size_t gpu = 0; gpu < rank->gpu_count; ++gpu) printf(", GPU %d", rank->gpus[gpu]);
    for (size_t nic = 0; nic < rank->nic_count; ++nic) printf(", %s", rank->nics[nic]);
    printf("\n");
  }
  if (argc == 1) check(locus_bind(plan, 0, NULL));
  locus_plan_free(plan);
  return 0;
}
