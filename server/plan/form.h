// What a pass is compiled from. Shapes and numbers are no part of it: they are run-time arguments.
// The terms are those of kernels/pass/.
#pragma once

#include <optional>
#include <vector>

#include "server/plan/chain.h"
#include "server/program/kernel.h"

namespace gridloomd {

enum class FieldKind { constant, index, element, window, reduction, ignored };

struct FieldForm {
  FieldKind kind;
  int call, parameter;  // its first use, which gives its type
  int word = 0;
  abi::Stride stride{};
  abi::Start start{};  // element
  bool stores = false;
  PerAxis<abi::Edge> edges;  // window
  bool narrow = false;
  int offset = 0;  // reduction

  bool has_memory() const {
    return kind != FieldKind::constant && kind != FieldKind::index && kind != FieldKind::ignored;
  }
  auto operator<=>(const FieldForm&) const = default;
};

struct CallForm {
  int kernel;
  std::vector<int> fields;  // one for each parameter

  auto operator<=>(const CallForm&) const = default;
};

struct Form {
  PerAxis<int> order;
  bool stepped = false;
  int march = 0;
  int unroll = 1;
  int pack = 1;
  int words = 0;
  int partial_size = 0;
  std::vector<FieldForm> fields;
  std::vector<CallForm> calls;  // of a sweep
  std::optional<Chain> chain;

  int inner() const { return order[order.size() - 1]; }
  int kernel_of(int call) const {
    return chain ? chain->stages.at(call).kernel : calls.at(call).kernel;
  }
  int words_of(int field) const {
    return (field + 1 < std::ssize(fields) ? fields[field + 1].word : words) - fields[field].word;
  }
  bool has_windows() const {
    return std::any_of(fields.begin(), fields.end(),
                       [](const FieldForm& field) { return field.kind == FieldKind::window; });
  }
  // Whether a staged field must be gathered. A stepped pass leaves gaps, which are written back
  // too.
  bool fills_window(const FieldForm& field) const {
    return field.kind == FieldKind::window || field.start == abi::Start::load || stepped;
  }
  // Whether the kernels can tell where they are. If not, a worker may reshape its loops.
  bool knows_position() const {
    return stepped || chain ||
           std::any_of(fields.begin(), fields.end(), [](const FieldForm& field) {
             return field.kind == FieldKind::index || field.kind == FieldKind::window;
           });
  }

  auto operator<=>(const Form&) const = default;
};

struct Recipe {
  std::vector<KernelPtr> kernels;
  Form form;

  int calls() const {
    return static_cast<int>(form.chain ? form.chain->stages.size() : form.calls.size());
  }
  const Kernel& kernel_of(int call) const { return *kernels.at(form.kernel_of(call)); }

  auto operator<=>(const Recipe&) const = default;
};

}  // namespace gridloomd
