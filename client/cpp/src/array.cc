#include <fmt/ranges.h>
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

// A step whose `maker`, a Zeros or an Upload, makes an array out of nothing.
template <class Maker>
v1::Step creation(Maker* (v1::Step::*maker)(), const std::string& dtype, const Shape& shape,
                  const Placement& placement) {
  v1::Step step;
  Maker& made = *(step.*maker)();
  made.set_dtype(dtype);
  made.mutable_shape()->Add(shape.begin(), shape.end());
  detail::encode(placement, *made.mutable_placement());
  return step;
}

Array create(Session& session, v1::Step step, const Handle* like = nullptr) {
  Question question(step);
  if (like) {
    question.add(*like);
    step.mutable_zeros()->set_like(like->name);
  }
  const auto handle = std::make_shared<Handle>(session);
  *(step.has_zeros() ? step.mutable_zeros()->mutable_array()
                     : step.mutable_upload()->mutable_array()) = handle->name;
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

void name_file(v1::File& file, const Handle& array, const std::filesystem::path& path,
               const std::string& dataset) {
  if (path.empty()) throw FileError("the path is empty: name an .npy or HDF5 file");
  detail::require_utf8(dataset, "the dataset's name");
  file.set_dataset(dataset);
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
std::vector<Shard> Array::shards() const { return handle().session->locate(handle()); }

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

std::future<void> Array::read_bytes(const std::string& wanted, std::size_t count,
                                    std::span<std::byte> bytes, bool later) const {
  // A record's type may go on with its fields, which C++ cannot list.
  if (dtype().substr(0, dtype().find('(')) != wanted) {
    throw TypeError(
        fmt::format("cannot read an array of {0} as {1}: read it as {0}", dtype(), wanted));
  }
  require_count(shape(), count);
  v1::Step step;
  step.set_read(handle().name);
  const auto take = [bytes](const std::string& piece) mutable {
    if (piece.size() > bytes.size()) throw Error("the service sent more than the array holds");
    if (!piece.empty()) std::memcpy(bytes.data(), piece.data(), piece.size());
    bytes = bytes.subspan(piece.size());
  };
  if (later) return handle().session->ask_later(std::move(step), take);
  handle().session->ask(std::move(step), take);
  return {};
}

Array detail::upload(const std::string& dtype, const Shape& shape, std::size_t element_size,
                     std::span<const std::byte> bytes, const Placement& placement) {
  require_count(shape, bytes.size() / element_size);
  const auto session = Session::current();
  const auto turn = session->turn();
  Array array = create(*session, creation(&v1::Step::mutable_upload, dtype, shape, placement));
  session->post_data({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, element_size);
  return array;
}

Array zeros(const Shape& shape, const std::string& dtype, const Placement& placement) {
  return create(*Session::current(), creation(&v1::Step::mutable_zeros, dtype, shape, placement));
}

Array zeros_like(const Array& x, const std::string& dtype) {
  const std::string& type = dtype.empty() ? x.dtype() : dtype;
  return create(*x.handle().session, creation(&v1::Step::mutable_zeros, type, x.shape(), {}),
                &x.handle());
}

Array load(const std::filesystem::path& path, const LoadOptions& options) {
  const auto handle = std::make_shared<Handle>(*Session::current());
  v1::Step step;
  name_file(*step.mutable_load(), *handle, path, options.dataset);
  for (const Subscript& each : options.index)
    detail::encode(each, *step.mutable_load()->add_index());
  detail::encode(options.placement, *step.mutable_load()->mutable_placement());
  return described(handle, handle->session->ask(std::move(step)));
}

void save(const std::filesystem::path& path, const Array& x, const SaveOptions& options) {
  v1::Step step;
  name_file(*step.mutable_save(), x.handle(), path, options.dataset);
  step.mutable_save()->mutable_chunks()->Add(options.chunks.begin(), options.chunks.end());
  step.mutable_save()->set_compression(options.compression);
  x.handle().session->ask(std::move(step));
}

}  // namespace gridloom
