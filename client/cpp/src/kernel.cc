#include <fmt/format.h>
#include <gridloom/kernel.h>

#include "encode.h"
#include "session.h"
#include "source.h"
#include "text.h"

namespace gridloom {

using detail::Source;

Kernel::Kernel(std::string source, std::string name, KernelOptions options, const char* file)
    : source_(std::make_shared<Source>(Source::Kind::kernel, std::move(source), std::move(name),
                                       options, file)) {}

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
    step.set_origin(
        fmt::format("{}:{}", arguments[0].where.file_name(), arguments[0].where.line()));

  const auto session = detail::Session::of(question.arrays());
  launch.set_kernel(source_->id_on(*session));
  question.add(launch.kernel());
  session->check(std::move(step), question);
}

}  // namespace gridloom
