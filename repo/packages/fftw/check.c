#include <fftw3.h>
#include <stdio.h>

/* FFTW(name) is given on the command line, once for each precision. */
int main(void) {
  FFTW(complex) signal[4] = {{1, 0}, {1, 0}, {1, 0}, {1, 0}}, spectrum[4];
  FFTW(execute)(FFTW(plan_dft_1d)(4, signal, spectrum, FFTW_FORWARD, FFTW_ESTIMATE));
  printf("spectrum");
  for (int i = 0; i < 4; i++) printf(" %d", (int)spectrum[i][0]);
  puts("");
  return 0;
}
