#pragma once

#include <gridloom/errors.h>
#include <gridloom/placement.h>
#include <gridloom/types.h>

#include <cstddef>
#include <filesystem>
#include <future>
#include <memory>
#include <span>

namespace gridloom {
namespace detail {
struct Handle;

template <class T, class Held>
std::vector<T> as_vector(std::vector<Held> values) {
  if constexpr (std::same_as<T, Held>) {
    return values;
  } else {
    return {values.begin(), values.end()};
  }
}
}  // namespace detail

// A handle to an array on the service. Copies of a handle, and views, share their elements, and
// `const` does not protect those. The memory goes with the last of them, or with the connection.
class Array {
 public:
  explicit Array(std::shared_ptr<const detail::Handle> handle) : handle_(std::move(handle)) {}

  const std::string& dtype() const;
  const Shape& shape() const;
  std::size_t ndim() const { return shape().size(); }
  std::size_t size() const;
  // The box that each worker holds of this array, or of the one that it is a view of.
  std::vector<Shard> shards() const;

  // `u[Slice{1, -1}, 3]` is Python's `u[1:-1, 3]`.
  template <class... Subscripts>
  Array operator[](const Subscripts&... index) const {
    return view({detail::widened(index)...});
  }
  Array view(const std::vector<Subscript>& index) const;
  Array transpose() const;
  Array transpose(const std::vector<std::int64_t>& axes) const;

  // These three ways to read wait for the array, and throw what computing it threw.

  // Fills a span or other contiguous range of this array's type and size, in C order.
  template <class Range>
  void read_into(Range&& values) const {
    const std::span span(values);
    read_bytes(dtype_of<typename decltype(span)::value_type>(), span.size(),
               std::as_writable_bytes(span));
  }

  template <class T>
  std::vector<T> to_vector() const {
    std::vector<std::conditional_t<std::same_as<T, bool>, char, T>> values(size());
    read_bytes(dtype_of<T>(), values.size(), std::as_writable_bytes(std::span(values)));
    return detail::as_vector<T>(std::move(values));
  }

  // The only element. T is its type, or one that it converts to without narrowing.
  template <class T>
  T item() const {
    std::optional<T> widened;
    if constexpr (Scalar<T>) {
      detail::visit_dtype(dtype(), [&]<class Held>(Held) {
        if constexpr (requires(Held held) { T{held}; }) widened = T{read_one<Held>()};
      });
    }
    return widened ? *widened : read_one<T>();
  }

  // The elements as they are once the work queued so far is done. It waits for nothing, but the
  // future's destructor does.
  template <class T>
  [[nodiscard]] std::future<std::vector<T>> fetch() const {
    std::vector<std::conditional_t<std::same_as<T, bool>, char, T>> values(size());
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(values));
    std::future<void> read = read_bytes(dtype_of<T>(), values.size(), bytes, true);
    const auto finish = [](auto held, std::future<void> filled) -> std::vector<T> {
      filled.get();
      return detail::as_vector<T>(std::move(held));
    };
    return std::async(std::launch::async, finish, std::move(values), std::move(read));
  }

  const detail::Handle& handle() const;

 private:
  template <class T>
  T read_one() const {
    T value{};
    read_into(std::span(&value, 1));
    return value;
  }

  std::future<void> read_bytes(const std::string& dtype, std::size_t count,
                               std::span<std::byte> bytes, bool later = false) const;

  std::shared_ptr<const detail::Handle> handle_;
};

namespace detail {
Array upload(const std::string& dtype, const Shape& shape, std::size_t element_size,
             std::span<const std::byte> bytes, const Placement& placement);
}

// Functions without an array argument use the current connection.

// Copies a contiguous range, in C order. The range may be reused once this returns.
template <class Range>
Array asarray(const Range& values, const Shape& shape, const Placement& placement = {}) {
  const std::span span(values);
  using T = typename decltype(span)::value_type;
  return detail::upload(dtype_of<T>(), shape, sizeof(T), std::as_bytes(span), placement);
}

template <class Range>
Array asarray(const Range& values) {
  return asarray(values, {static_cast<std::int64_t>(std::size(values))});
}

Array zeros(const Shape& shape, const std::string& dtype = "float64",
            const Placement& placement = {});

inline Array zeros(const Shape& shape, const Placement& placement) {
  return zeros(shape, "float64", placement);
}

template <class T>
Array zeros(const Shape& shape, const Placement& placement = {}) {
  return zeros(shape, dtype_of<T>(), placement);
}

// It is split as `x` is, and by default has its type.
Array zeros_like(const Array& x, const std::string& dtype = {});

struct LoadOptions {
  std::string dataset = {};           // by default, an HDF5 file's only one
  std::vector<Subscript> index = {};  // the part to read
  Placement placement = {};
};

struct SaveOptions {
  std::string dataset = {};
  Shape chunks = {};
  int compression = 0;  // gzip's level
};

// .npy and HDF5 files that every rank can see. Both wait until the ranks are done.
Array load(const std::filesystem::path& path, const LoadOptions& options = {});
void save(const std::filesystem::path& path, const Array& x, const SaveOptions& options = {});

}  // namespace gridloom
