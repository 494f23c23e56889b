#include <hwloc.h>
#include <stdio.h>

int main(void) {
  hwloc_topology_t topology;
  if (hwloc_topology_init(&topology) || hwloc_topology_load(topology)) return 1;
  if (hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU) > 0) puts("found a processor");
  return 0;
}
