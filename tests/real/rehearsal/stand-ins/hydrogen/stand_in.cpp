// A stand-in for Hydrogen, which calls LAPACK, OpenMP, cuBLAS, cuSOLVER and NVML.
#include <El/config.h>
#include <cublas_v2.h>
#include <cusolverDn.h>
#include <nvml.h>

#include <Al.hpp>

#include "El.hpp"

extern "C" void dgesv_(int *, int *, double *, int *, int *, double *, int *, int *);

void stand_in::hydrogen(Report &report) {
  aluminum(report);

  double matrix[] = {2, 1, 1, 3}, right[] = {5, 10};
  int size = 2, columns = 1, pivots[2], status = 0;
  dgesv_(&size, &columns, matrix, &size, pivots, right, &size, &status);
  report["lapack solution"] = std::to_string(right[0]) + " " + std::to_string(right[1]);

  int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
  threads += 1;
  report["openmp threads"] = std::to_string(threads);

  int cublas = 0, cusolver = 0;
  cublasGetProperty(MAJOR_VERSION, &cublas);
  cusolverGetProperty(MAJOR_VERSION, &cusolver);
  report["cublas"] = cublas == CUBLAS_VER_MAJOR ? "as its header" : "another";
  report["cusolver"] = cusolver == CUSOLVER_VER_MAJOR ? "as its header" : "another";
  report["nvml"] = has_gpu() && nvmlInit() == NVML_SUCCESS ? "ready" : "no GPU";
  report["hydrogen kernel"] = hydrogen_kernel();
}
