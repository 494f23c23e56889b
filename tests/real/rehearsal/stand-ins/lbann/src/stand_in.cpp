// A stand-in for LBANN, which calls Python, protobuf, cereal, cuFFT, cuTENSOR and the other stand-ins.
#include <Python.h>
#include <cufft.h>
#include <cutensor.h>
#include <google/protobuf/text_format.h>

#include <cereal/archives/binary.hpp>
#include <cereal/types/tuple.hpp>
#include <conduit.hpp>
#include <fstream>
#include <h2.hpp>
#include <numeric>
#include <sstream>
#include <zstr.hpp>

#include "lbann.hpp"
#include "lbann.pb.h"

// LBANN calls this, and cuTENSOR 2 does not have it.
auto describe_tensor = cutensorInitTensorDescriptor;

static double sum_of_weights(const std::string &prototext) {
  std::ostringstream text;
  text << std::ifstream(prototext).rdbuf();
  Model model;
  google::protobuf::TextFormat::ParseFromString(text.str(), &model);
  return std::accumulate(model.weights().begin(), model.weights().end(), LBANN_DATATYPE(0));
}

static int through_cereal(int number) {
  std::stringstream bytes;
  std::tuple<int> loaded;
  cereal::BinaryOutputArchive{bytes}(std::make_tuple(number));
  cereal::BinaryInputArchive{bytes}(loaded);
  return std::get<0>(loaded);
}

// The value of a Python expression, in an interpreter inside this process, as a data reader has.
static std::string evaluate(const char *expression) {
  PyObject *names = PyModule_GetDict(PyImport_AddModule("__main__"));
  PyObject *value = PyRun_String(expression, Py_eval_input, names, names);
  if (!value) PyErr_Print();
  return value ? PyUnicode_AsUTF8(PyObject_Str(value)) : "failed";
}

void stand_in::lbann(Report &report, const std::string &prototext) {
  dihydrogen(report);
  report["ranks"] = std::to_string(rank_count());
  report["hdf5 sum"] = std::to_string(sum_through_hdf5("stand-in.h5"));
  report["protobuf sum"] = std::to_string(sum_of_weights(prototext));
  report["cereal copy"] = std::to_string(through_cereal(42));
  report["zlib copy"] = through_zlib("stand-in");

  Py_Initialize();
  report["python"] = evaluate("'%d.%d' % __import__('sys').version_info[:2]");
  report["numpy sum"] = evaluate("__import__('numpy').arange(4).sum()");

  int cufft = 0;
  cufftGetProperty(MAJOR_VERSION, &cufft);
  report["cufft"] = cufft == CUFFT_VER_MAJOR ? "as its header" : "another";
  report["cuda"] = dotted(CUDART_VERSION / 1000, CUDART_VERSION / 10 % 100);
  report["cutensor"] = dotted(cutensorGetVersion() / 10000, cutensorGetVersion() / 100 % 100);
  report["lbann kernel"] = lbann_kernel();
}
