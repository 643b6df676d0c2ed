#include <fmt/format.h>
#include <gridloom/array.h>

#include <cstring>
#include <numeric>

#include "encode.h"
#include "session.h"
#include "text.h"

namespace gridloom {
namespace {

using detail::Handle;
using detail::Question;
using detail::Session;

Array described(std::shared_ptr<Handle> handle, const v1::ArrayInfo& info) {
  handle->dtype = info.dtype();
  handle->shape.assign(info.shape().begin(), info.shape().end());
  return Array(std::move(handle));
}

// Sends a step whose `maker`, a Zeros or an Upload, makes an array out of nothing.
template <class Maker>
Array create(Session& session, Maker* (v1::Step::*maker)(), const std::string& dtype,
             const Shape& shape) {
  v1::Step step;
  Maker& made = *(step.*maker)();
  made.set_dtype(dtype);
  made.mutable_shape()->Add(shape.begin(), shape.end());
  const Question question(step);
  const auto handle = std::make_shared<Handle>(session);
  made.set_array(handle->name);
  return described(handle, session.check(std::move(step), question));
}

Array make_view(const Handle& of, v1::Step step) {
  Question question(step);
  question.add(of);
  const auto handle = std::make_shared<Handle>(*of.session);
  handle->base = of.base;
  handle->path_from_base = fmt::format("{}[{}]{}", of.path_from_base, fmt::join(of.shape, ","),
                                       step.SerializeAsString());
  handle->opaque |= of.opaque;
  step.mutable_view()->set_of(of.name);
  step.mutable_view()->set_array(handle->name);
  return described(handle, of.session->check(std::move(step), question));
}

v1::ArrayInfo call(const char* function, std::initializer_list<Argument::Value> arguments,
                   const std::string& result) {
  v1::Step step;
  v1::Call& call = *step.mutable_call();
  call.set_function(function);
  Question question(step);
  for (const auto& argument : arguments) encode(argument, *call.add_args(), question);
  call.set_array(result);
  return Session::of(question.arrays())->check(std::move(step), question);
}

Array result_of(const char* function, const Array& x) {
  const auto handle = std::make_shared<Handle>(*x.handle().session);
  return described(handle, call(function, {x}, handle->name));
}

void name_file(v1::File& file, const Handle& array, const std::filesystem::path& path) {
  if (path.empty()) throw FileError("the path is empty: name an .npy file");
  file.set_array(array.name);
  file.set_path(std::filesystem::absolute(path));
  detail::require_utf8(file.path(), "the path " + file.path());
}

// -1 if the product overflows or an extent is negative.
std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(count, extent, &count)) return -1;
  }
  return count;
}

void require_count(const Shape& shape, std::size_t count) {
  if (std::cmp_equal(element_count(shape), count)) return;
  throw ShapeError(fmt::format("an array of shape ({}) does not have {} element{}",
                               fmt::join(shape, ", "), count, count == 1 ? "" : "s"));
}

}  // namespace

const Handle& Array::handle() const {
  if (!handle_) throw InvalidRequest("this Array has been moved from");
  return *handle_;
}

const std::string& Array::dtype() const { return handle().dtype; }
const Shape& Array::shape() const { return handle().shape; }
std::size_t Array::size() const { return element_count(shape()); }

Array Array::view(const std::vector<Subscript>& index) const {
  v1::Step step;
  v1::View& view = *step.mutable_view();
  for (const Subscript& subscript : index) detail::encode(subscript, *view.add_index());
  return make_view(handle(), std::move(step));
}

Array Array::transpose() const {
  std::vector<std::int64_t> reversed(ndim());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return transpose(reversed);
}

Array Array::transpose(const std::vector<std::int64_t>& axes) const {
  v1::Step step;
  step.mutable_view()->mutable_axes()->Add(axes.begin(), axes.end());
  return make_view(handle(), std::move(step));
}

void Array::read_bytes(const std::string& wanted, std::size_t count,
                       std::span<std::byte> bytes) const {
  // A record's type may go on with its fields, which C++ cannot list.
  if (dtype().substr(0, dtype().find('(')) != wanted) {
    throw TypeError(
        fmt::format("cannot read an array of {0} as {1}: read it as {0}", dtype(), wanted));
  }
  require_count(shape(), count);
  v1::Step step;
  step.set_read(handle().name);
  handle().session->ask(std::move(step), [&](const std::string& piece) {
    if (piece.size() > bytes.size()) throw Error("the service sent more than the array holds");
    if (!piece.empty()) std::memcpy(bytes.data(), piece.data(), piece.size());
    bytes = bytes.subspan(piece.size());
  });
  if (!bytes.empty()) throw Error("the service sent less than the array holds");
}

Array detail::upload(const std::string& dtype, const Shape& shape, std::size_t element_size,
                     std::span<const std::byte> bytes) {
  require_count(shape, bytes.size() / element_size);
  const auto session = Session::current();
  const auto turn = session->turn();
  Array array = create(*session, &v1::Step::mutable_upload, dtype, shape);
  session->post_data({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, element_size);
  return array;
}

Array zeros(const Shape& shape, const std::string& dtype) {
  return create(*Session::current(), &v1::Step::mutable_zeros, dtype, shape);
}

Array load(const std::filesystem::path& path) {
  const auto handle = std::make_shared<Handle>(*Session::current());
  v1::Step step;
  name_file(*step.mutable_load(), *handle, path);
  return described(handle, handle->session->ask(std::move(step)));
}

void save(const std::filesystem::path& path, const Array& x) {
  v1::Step step;
  name_file(*step.mutable_save(), x.handle(), path);
  x.handle().session->ask(std::move(step));
}

Array sum(const Array& x) { return result_of("sum", x); }
Array min(const Array& x) { return result_of("min", x); }
Array max(const Array& x) { return result_of("max", x); }
Array copy(const Array& x) { return result_of("copy", x); }
void fill(const Array& x, const Number& value) { call("fill", {x, value}, ""); }
void fill(const Array& x, const Array& values) { call("fill", {x, values}, ""); }

}  // namespace gridloom
