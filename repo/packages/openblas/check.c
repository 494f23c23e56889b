#include <cblas.h>
#include <lapacke.h>
#include <stdio.h>

int main(void) {
  double x[] = {1, 2, 3}, y[] = {4, 5, 6};
  double matrix[] = {2, 1, 1, 3}, right[] = {4, 7}, symmetric[] = {2, 0, 0, 5}, eigenvalues[2];
  lapack_int pivots[2];
  if (LAPACKE_dgesv(LAPACK_ROW_MAJOR, 2, 1, matrix, 2, pivots, right, 1)) return 1;
  if (LAPACKE_dsyev(LAPACK_ROW_MAJOR, 'N', 'U', 2, symmetric, 2, eigenvalues)) return 1;
  printf("dot %g, solution %g %g\n", cblas_ddot(3, x, 1, y, 1), right[0], right[1]);
  return eigenvalues[1] != 5;
}
