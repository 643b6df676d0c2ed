#include <gridloom/function.h>

#include "source.h"
#include "text.h"

namespace gridloom {

using detail::Source;

Function::Function(std::string source, std::string name, KernelOptions options, const char* file)
    : source_(std::make_shared<Source>(Source::Kind::function, std::move(source), std::move(name),
                                       options, file)) {}

Function Function::from_file(const std::filesystem::path& path, std::string name,
                             KernelOptions options) {
  return {detail::read_text(path), std::move(name), options, path.c_str()};
}

}  // namespace gridloom
