#pragma once

#include <gridloom/types.h>
#include <gridloom/v1/gridloom.pb.h>

#include <functional>
#include <string>
#include <string_view>

namespace gridloom::cli {

// Writes an array as nested lists while its elements arrive, in C order. For people, a large array
// shows only the ends of each axis, and the rest is never stored. For JSON it shows all.
class ArrayText {
 public:
  ArrayText(const v1::ArrayInfo& array, bool json);

  // Pieces need not hold whole elements.
  void add(std::string_view bytes);
  const std::string& text() const { return text_; }

 private:
  void add_element(const char* bytes);
  void separate(std::size_t axis);
  bool hidden(std::size_t axis) const;

  Shape shape_;
  bool json_;
  bool abbreviated_ = false;
  std::size_t element_size_ = 0;
  std::function<std::string(const char*)> format_;

  Shape position_;
  std::string unused_;
  std::string text_;
};

}  // namespace gridloom::cli
