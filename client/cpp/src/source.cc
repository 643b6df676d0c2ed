#include "source.h"

#include <fmt/format.h>

#include "session.h"
#include "text.h"

namespace gridloom::detail {

Source::Source(Kind kind, std::string text, std::string name, KernelOptions options,
               std::string file)
    : kind_(kind),
      text_(std::move(text)),
      name_(std::move(name)),
      options_(options),
      file_(std::move(file)) {
  const char* noun = kind == Kind::kernel ? "kernel" : "function";
  require_utf8(name_, fmt::format("a {}'s name", noun));
  require_utf8(text_, "the source of " + name_);
  identity_ = fmt::format("{}\n{}\n{}\n{}\n{}", noun, options.fast_math, name_, file_, text_);
}

std::string Source::id_on(Session& session) const {
  return session.source_id(identity_, name_,
                           [this](const std::string& id) { return definition(id); });
}

// The caller's line says little about where a literal starts, and nothing about where a variable
// got its text. Finding the text in the file is exact.
v1::Step Source::definition(const std::string& id) const {
  v1::Step step;
  v1::Kernel& wire = kind_ == Kind::kernel ? *step.mutable_kernel() : *step.mutable_function();
  wire.set_id(id);
  wire.set_name(name_);
  wire.set_source(text_);
  wire.set_fast_math(options_.fast_math);
  try {
    const std::string whole = read_text(file_);
    if (const std::size_t start = whole.find(text_); start != std::string::npos) {
      wire.set_file(file_);
      wire.set_first_line(line_at(whole, start));
    }
  } catch (const FileError&) {
    // The program runs away from its sources, so errors count lines from the start of the text.
  }
  return step;
}

}  // namespace gridloom::detail
