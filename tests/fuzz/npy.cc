// A header that is accepted promises no more than its file holds.
#include "server/store/npy.h"

#include "server/core/box.h"
#include "server/core/error.h"
#include "tests/fuzz/input_file.h"

using namespace gridloomd;

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  try {
    const StoredArray header = read_npy_header(input_file(bytes, size));
    if (header.data_offset + product(header.shape) * header.type.size > Int(size)) std::abort();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
