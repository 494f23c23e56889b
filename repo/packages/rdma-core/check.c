#include <infiniband/verbs.h>
#include <stdio.h>

int main(void) {
  int count = 0;
  ibv_get_device_list(&count);
  printf("asked for devices, and found %d\n", count);
  return 0;
}
