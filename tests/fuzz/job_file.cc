// Any text is a job that can be sent, or else gets one of the client's errors.
#include "job_file.h"

#include <gridloom/errors.h>

#include "tests/fuzz/input_file.h"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  try {
    const gridloom::v1::Job job = gridloom::cli::read_job_file(input_file(bytes, size));
    if (!gridloom::v1::Job().ParseFromString(job.SerializeAsString())) std::abort();
  } catch (const gridloom::Error&) {
    return 0;
  }
  return 0;
}
