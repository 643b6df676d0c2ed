#pragma once

#include <gridloom/v1/gridloom.pb.h>

#include <string>
#include <vector>

#include "handle.h"

namespace gridloom::detail {

// All that the service's verdict on a step depends on, and no array's name or number's value, so
// that the verdict on one step answers for others. The service has the rules; this only has to
// tell apart any two steps that they might.
class Question {
 public:
  // `step` does not name arrays or hold arguments yet.
  explicit Question(const v1::Step& step) : text_(step.SerializeAsString()) {}

  // The handle must outlive this object.
  void add(const Handle& array);
  void add(const v1::Number& number);
  void add(const std::string& word);

  const std::vector<const Handle*>& arrays() const { return arrays_; }
  // `loop` is the loop being recorded, or 0.
  std::string key(std::uint64_t loop) const;

 private:
  std::string text_;
  std::vector<const Handle*> arrays_;
};

}  // namespace gridloom::detail
