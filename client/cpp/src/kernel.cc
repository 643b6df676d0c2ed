#include <fmt/format.h>
#include <gridloom/kernel.h>

#include "encode.h"
#include "session.h"
#include "text.h"

namespace gridloom {

struct Kernel::Definition {
  std::string source;
  std::string name;
  KernelOptions options;
  std::string file;
  // Equal for equal kernels, so that one that is constructed again is not compiled again.
  std::string identity;

  // The caller's line says little about where a literal starts, and nothing about where a variable
  // got its text. Finding the text in the file is exact.
  v1::Kernel located() const {
    v1::Kernel kernel;
    kernel.set_name(name);
    kernel.set_source(source);
    kernel.set_fast_math(options.fast_math);
    try {
      const std::string text = detail::read_text(file);
      if (const std::size_t start = text.find(source); start != std::string::npos) {
        kernel.set_file(file);
        kernel.set_first_line(detail::line_at(text, start));
      }
    } catch (const FileError&) {
      // The program runs away from its sources, so errors count lines from the start of `source`.
    }
    return kernel;
  }
};

Kernel::Kernel(std::string source, std::string name, KernelOptions options, const char* file) {
  detail::require_utf8(name, "a kernel's name");
  detail::require_utf8(source, "the source of " + name);
  std::string identity = fmt::format("{}\n{}\n{}\n{}", options.fast_math, name, file, source);
  definition_ = std::make_shared<Definition>(
      Definition{std::move(source), std::move(name), options, file, std::move(identity)});
}

Kernel Kernel::from_file(const std::filesystem::path& path, std::string name,
                         KernelOptions options) {
  return {detail::read_text(path), std::move(name), options, path.c_str()};
}

Kernel Kernel::over(Shape shape) const {
  Kernel ranged = *this;
  ranged.over_ = std::move(shape);
  return ranged;
}

Kernel Kernel::over(std::vector<Slice> slices) const {
  Kernel ranged = *this;
  ranged.over_ = std::move(slices);
  return ranged;
}

void Kernel::launch(const std::vector<Argument>& arguments) const {
  v1::Step step;
  v1::Launch& launch = *step.mutable_launch();
  if (const auto* shape = std::get_if<Shape>(&over_)) {
    launch.mutable_over()->mutable_shape()->Add(shape->begin(), shape->end());
  } else if (const auto* slices = std::get_if<std::vector<Slice>>(&over_)) {
    for (const Slice& slice : *slices) detail::encode(slice, *launch.mutable_over()->add_slices());
  }
  detail::Question question(step);
  for (const Argument& argument : arguments) encode(argument.value, *launch.add_args(), question);
  if (!arguments.empty())
    step.set_origin(fmt::format("{}:{}", arguments[0].file, arguments[0].line));

  const auto session = detail::Session::of(question.arrays());
  launch.set_kernel(
      session->kernel_id(definition_->identity, [&] { return definition_->located(); }));
  question.add(launch.kernel());
  session->check(std::move(step), question);
}

}  // namespace gridloom
