/* Lists the NICs and GPUs of a topology that hwloc has loaded, nearest first.
 *
 *   cc hwloc_distances.c $(pkg-config --cflags --libs locus hwloc) */

#include <locus/hwloc.h>
#include <stdio.h>

int main(void) {
  hwloc_topology_t hwloc = NULL;
  if (hwloc_topology_init(&hwloc) != 0) return 1;
  hwloc_topology_set_io_types_filter(hwloc, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  if (hwloc_topology_load(hwloc) != 0) return 1;

  locus_topology* node = NULL;
  locus_distances* distances = NULL;
  locus_status status = locus_from_hwloc(hwloc, NULL, NULL, &node);
  if (status == LOCUS_OK) status = locus_measure_distances(node, NULL, &distances);
  if (status != LOCUS_OK) (void)fprintf(stderr, "%s\n", locus_last_error());

  for (size_t index = 0; index < locus_distance_count(distances); ++index) {
    const locus_distance* device = locus_distance_at(distances, index);
    printf("%s (%s): %u to %u\n", device->name, device->type, device->mindist, device->maxdist);
  }
  locus_distances_free(distances);
  locus_topology_free(node);
  hwloc_topology_destroy(hwloc);
  return status;
}
