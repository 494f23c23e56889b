// A stand-in for DiHydrogen, which calls spdlog, cuDNN and NVTX.
#include <cudnn.h>
#include <nvToolsExt.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <El.hpp>
#include <sstream>

#include "h2.hpp"

void stand_in::dihydrogen(Report &report) {
  nvtxRangePushA("stand-in");
  hydrogen(report);
  nvtxRangePop();

  std::ostringstream log;
  spdlog::logger logger("stand-in", std::make_shared<spdlog::sinks::ostream_sink_mt>(log));
  logger.set_pattern("%l %v");
  logger.warn("{:#x}", 42);
  std::getline(std::istringstream(log.str()), report["spdlog line"]);

  int major = 0, minor = 0;
  cudnnGetProperty(MAJOR_VERSION, &major);
  cudnnGetProperty(MINOR_VERSION, &minor);
  report["cudnn"] = dotted(major, minor);
  report["dihydrogen kernel"] = dihydrogen_kernel();
}
