#include <pmix.h>
#include <stdio.h>

int main(void) {
  /* With no server, a client starts on its own and says that none can be reached. */
  pmix_proc_t self;
  pmix_status_t status = PMIx_Init(&self, NULL, 0);
  if (status != PMIX_SUCCESS && status != PMIX_ERR_UNREACH) return 1;
  puts(PMIx_Get_version());
  return 0;
}
