#include "failure.h"

#include <fmt/format.h>
#include <gridloom/errors.h>

#include "json.h"

namespace gridloom::cli {
namespace {

struct Kind {
  const char* name;
  int exit_code;
};

Kind kind_of(const std::exception& error) {
  if (dynamic_cast<const InvalidRequest*>(&error)) return {"invalid", 3};
  if (dynamic_cast<const CompileError*>(&error)) return {"compile", 4};
  if (dynamic_cast<const KernelError*>(&error)) return {"kernel", 5};
  if (dynamic_cast<const FileError*>(&error)) return {"file", 6};
  if (dynamic_cast<const OutOfMemory*>(&error)) return {"out_of_memory", 7};
  if (dynamic_cast<const ServiceLost*>(&error)) return {"service_lost", 8};
  if (dynamic_cast<const Cancelled*>(&error)) return {"cancelled", 130};
  return {"other", 1};
}

}  // namespace

int exit_code(const std::exception& error) { return kind_of(error).exit_code; }

std::string failure_json(const std::exception& error) {
  const auto* cancelled = dynamic_cast<const Cancelled*>(&error);
  const std::string step =
      cancelled && cancelled->step ? fmt::format(R"(, "step": {})", *cancelled->step) : "";
  return fmt::format(R"({{"kind": "{}", "message": {}{}}})", kind_of(error).name,
                     json_string(error.what()), step);
}

}  // namespace gridloom::cli
