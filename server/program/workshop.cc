#include "server/program/workshop.h"

#include "server/core/error.h"

namespace gridloomd {
namespace {

KernelSource instance(const std::string& name, KernelSource user) {
  user.builtin = name;
  return user;
}

}  // namespace

std::string cpp_name(const ElementType& type) {
  return type.is_record() ? fmt::format("Bytes<{}>", type.size)
                          : std::string(traits(type.scalar).cpp_name);
}

KernelPtr Workshop::remember(const KernelSource& source, const std::function<KernelPtr()>& make) {
  if (const auto known = kernels_.find(source); known != kernels_.end()) return known->second;
  if (kernels_.size() == max_kernels) {
    refuse(ErrorKind::invalid,
           "a connection can define {} kernels; pass what varies as an argument, not in the source",
           max_kernels);
  }
  return kernels_.emplace(source, make()).first->second;
}

KernelPtr Workshop::kernel(const KernelSource& source) {
  return remember(source, [&] { return make_kernel(source, inspect_); });
}

KernelPtr Workshop::builtin(const std::string& name, const KernelSource& user) {
  return kernel(instance(name, user));
}

KernelPtr Workshop::plain(const KernelSource& source, std::vector<Parameter> parameters) {
  return remember(source, [&] {
    return std::make_shared<Kernel>(
        Kernel{checked_source(source), std::move(parameters), false, true});
  });
}

KernelPtr Workshop::routine(const std::string& name, const KernelSource& user,
                            std::vector<Parameter> parameters) {
  // One routine may take different lists of operands.
  std::string spelled = name + " /*";
  for (const Parameter& parameter : parameters)
    spelled += fmt::format(" {}:{}", int(parameter.role), parameter.type.size);
  const KernelSource source = instance(spelled + " */", user);
  return remember(source, [&] {
    return std::make_shared<Kernel>(Kernel{checked_source(source), std::move(parameters), true});
  });
}

Array Workshop::reserve(const ElementType& type, const Dims& shape, const Placement& placement) {
  checked_shape(shape, type.size);
  for (const Int axis : placement.axes.value_or(std::vector<Int>{})) checked_axis(axis, shape);
  return reserve(type, shape,
                 shape.empty() ? Layout::whole({1}) : Layout::place(shape, target_, placement));
}

Array Workshop::reserve(const ElementType& type, const Dims& shape, const Layout& layout) {
  return Array::whole(BufferId{++buffers_}, type, checked_shape(shape, type.size), layout);
}

Array Workshop::reserve_like(const Array& model, const ElementType& type, const Dims& shape) {
  return model.is_whole() && model.shape() == shape ? reserve(type, shape, model.layout)
                                                    : reserve(type, shape);
}

void Workshop::copy(const Array& target, const Array& source, Steps& steps) {
  Launch launch = assign(target, source);
  steps.emplace_back(Create{target, false});
  steps.emplace_back(std::move(launch));
}

Launch Workshop::assign(const Array& target, Argument value) {
  if (auto* array = std::get_if<Array>(&value))
    *array = without_leading_ones(*array, target.shape().size());
  const ElementType bytes{target.type.scalar, target.type.size};
  const KernelPtr kernel = plain(instance(fmt::format("assign<{}>", cpp_name(target.type)), {}),
                                 {{.role = abi::Role::out, .type = bytes, .name = "target"},
                                  {.role = abi::Role::value, .type = bytes, .name = "value"}});
  return check_launch(kernel, std::array<Argument, 2>{target, value}, {}, target_);
}

Array without_leading_ones(Array array, int axes) {
  while (array.shape().size() > axes && array.shape()[0] == 1)
    array.view = indexed(array.view, std::array<Subscript, 1>{Int{0}});
  return array;
}

void check_fit(const Dims& given, const Dims& wanted) {
  if (broadcast(given, wanted) != wanted) {
    refuse(ErrorKind::shape, "an array of shape {} does not broadcast to {}", to_string(given),
           to_string(wanted));
  }
}

}  // namespace gridloomd
