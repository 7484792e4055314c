/* Optional: a locus_topology from the hwloc_topology_t that the caller has loaded. It is all inline
 * and so calls the caller's hwloc, 2.0 or later, embedded or not. liblocus links none. */

#ifndef LOCUS_HWLOC_H
#define LOCUS_HWLOC_H

/* NOLINTBEGIN(modernize-*): this is C */
#include <stdlib.h>
#include <string.h>

#include <hwloc.h>

#include "locus/locus.h"

/* Internal. Whether the devices of one GPU runtime, "nvml0", "nvml1" and so on, skip a number. */
static inline int locus_hwloc_has_gap(hwloc_topology_t hwloc, const char* runtime) {
  const size_t length = strlen(runtime);
  unsigned long count = 0;
  unsigned long needed = 0;
  for (hwloc_obj_t device = hwloc_get_next_osdev(hwloc, NULL); device;
       device = hwloc_get_next_osdev(hwloc, device)) {
    char* end = NULL;
    if (!device->name || strncmp(device->name, runtime, length) != 0) continue;
    const unsigned long number = strtoul(device->name + length, &end, 10);
    if (*end != '\0') continue;
    ++count;
    if (number >= needed) needed = number + 1;
  }
  return count < needed;
}

/* NULL if locus can use `hwloc`, and otherwise the cause and the remedy. */
static inline const char* locus_hwloc_fault(hwloc_topology_t hwloc) {
  const hwloc_obj_type_t needed[] = {HWLOC_OBJ_BRIDGE, HWLOC_OBJ_PCI_DEVICE, HWLOC_OBJ_OS_DEVICE};
  if (!hwloc) return "the hwloc topology is NULL";
  if (!hwloc_topology_get_topology_cpuset(hwloc))
    return "the hwloc topology is not loaded; call hwloc_topology_load() first";
  for (size_t index = 0; index < sizeof needed / sizeof *needed; ++index) {
    enum hwloc_type_filter_e filter = HWLOC_TYPE_FILTER_KEEP_NONE;
    hwloc_topology_get_type_filter(hwloc, needed[index], &filter);
    if (filter == HWLOC_TYPE_FILTER_KEEP_NONE) {
      return "the hwloc topology lacks I/O objects, so it cannot show GPUs and NICs; call "
             "hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT) "
             "before hwloc_topology_load(), or let locus discover the node";
    }
  }
  /* The others would be counted from 0 again, and a mask would select the wrong GPU. */
  if (locus_hwloc_has_gap(hwloc, "nvml") || locus_hwloc_has_gap(hwloc, "cuda") ||
      locus_hwloc_has_gap(hwloc, "rsmi") || locus_hwloc_has_gap(hwloc, "ze")) {
    return "the hwloc topology has lost GPUs, as hwloc_topology_restrict() drops those of other "
           "CPUs; pass the whole topology and plan with the option `cpus`, or restrict it with "
           "HWLOC_RESTRICT_FLAG_ADAPT_IO";
  }
  return NULL;
}

/* As locus_parse(). The allowed CPUs and memory nodes are hwloc's, which ignore the calling
 * thread's binding. `hwloc` is only read, and not kept. */
static inline locus_status locus_from_hwloc(hwloc_topology_t hwloc, const char* const* options,
                                            char* const* environment, locus_topology** topology) {
  const char* fault = locus_hwloc_fault(hwloc);
  char* xml = NULL;
  int size = 0;
  locus_status status = LOCUS_OK;
  if (topology) *topology = NULL;
  if (fault) return locus_set_error(LOCUS_BAD_INPUT, fault);
  if (hwloc_topology_export_xmlbuffer(hwloc, &xml, &size, 0) != 0)
    return locus_set_error(LOCUS_SYSTEM_ERROR, "hwloc cannot export its topology as XML");
  status = locus_parse(xml, options, environment, topology);
  hwloc_free_xmlbuffer(hwloc, xml);
  return status;
}
/* NOLINTEND(modernize-*) */

#endif
