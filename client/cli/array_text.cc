#include "array_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

namespace gridloom::cli {
namespace {

// NumPy's defaults.
constexpr std::int64_t most_shown_whole = 1000;
constexpr std::int64_t edge_items = 3;

// Floating-point numbers get the fewest digits that read back as the same bits.
template <Scalar T>
std::string number_text(T value, bool json) {
  if constexpr (Complex<T>) {
    const std::string real = number_text(value.real(), json),
                      imag = number_text(value.imag(), json);
    if (json) return fmt::format(R"({{"real": {}, "imag": {}}})", real, imag);
    return fmt::format("{}{}{}j", real, imag.starts_with('-') ? "" : "+", imag);
  } else if constexpr (std::floating_point<T>) {
    const std::string text = std::isnan(value) ? "nan" : fmt::format("{}", value);
    if (!std::isfinite(value)) return json ? '"' + text + '"' : text;
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
  } else {
    return fmt::format("{}", value);
  }
}

}  // namespace

ArrayText::ArrayText(const v1::ArrayInfo& array, bool json)
    : shape_(array.shape().begin(), array.shape().end()), json_(json), position_(shape_.size()) {
  const bool numeric = detail::visit_dtype(array.dtype(), [&]<class T>(T) {
    element_size_ = sizeof(T);
    format_ = [json](const char* bytes) {
      std::conditional_t<std::same_as<T, bool>, char, T> value;
      std::memcpy(&value, bytes, sizeof value);
      return number_text(static_cast<T>(value), json);
    };
  });
  if (!numeric) {
    // A record's type does not tell where its fields lie.
    element_size_ = std::stoul(array.dtype().substr(std::strlen("record")));
    format_ = [size = element_size_](const char* bytes) {
      const std::span record(reinterpret_cast<const unsigned char*>(bytes), size);
      return fmt::format("\"{:02x}\"", fmt::join(record, ""));
    };
  }
  const auto size = std::ranges::fold_left(shape_, 1ULL, std::multiplies());
  abbreviated_ = !json && size > most_shown_whole;
  text_ = size == 0 ? "[]" : std::string(shape_.size(), '[');
}

void ArrayText::add(std::string_view bytes) {
  unused_ += bytes;
  std::size_t used = 0;
  for (; unused_.size() - used >= element_size_; used += element_size_) {
    add_element(unused_.data() + used);
  }
  unused_.erase(0, used);
}

bool ArrayText::hidden(std::size_t axis) const {
  return abbreviated_ && position_[axis] >= edge_items &&
         position_[axis] < shape_[axis] - edge_items;
}

// Between two items of this axis.
void ArrayText::separate(std::size_t axis) {
  const bool same_line = json_ || axis + 1 == shape_.size();
  text_ += same_line ? ", " : ",\n" + std::string(axis + 1, ' ');
}

void ArrayText::add_element(const char* bytes) {
  bool shown = true;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) shown = shown && !hidden(axis);
  if (shown) text_ += format_(bytes);

  // Moves on as an odometer does. Each axis that wraps around ends a list.
  std::size_t open = shape_.size();
  while (open > 0 && ++position_[open - 1] == shape_[open - 1]) position_[--open] = 0;
  const std::size_t ended = shape_.size() - open;
  if (shown) text_.append(ended, ']');
  if (open == 0) return;

  const std::size_t axis = open - 1;
  for (std::size_t outer = 0; outer < axis; ++outer) {
    if (hidden(outer)) return;
  }
  if (hidden(axis) && position_[axis] != edge_items) return;
  separate(axis);
  text_ += hidden(axis) ? "..." : std::string(ended, '[');
}

}  // namespace gridloom::cli
