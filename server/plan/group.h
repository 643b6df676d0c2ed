// Consecutive launches that are to share a pass.
#pragma once

#include <set>

#include "server/plan/form.h"
#include "server/plan/plan.h"
#include "server/program/traits.h"

namespace gridloomd {

struct Group {
  std::vector<const Launch*> launches;
  std::vector<const KernelTraits*> traits;  // of each; none for one launch on its own
  // Of the buffers that are made among these launches:
  std::set<BufferId> zeroed;     // those that start as zeros
  std::set<BufferId> temporary;  // those that nothing later uses, and so need no memory
};

struct PlannedPass {
  Pass pass;  // without its module and its windows' ids
  Recipe recipe;
  std::set<BufferId> unallocated;  // temporaries that stay in registers
  std::set<BufferId> overwritten;  // whose zeros the pass does not read, and replaces in full

  // Returns the kernel's place in the recipe.
  int add_kernel(const KernelPtr& kernel) {
    const auto found = std::find(recipe.kernels.begin(), recipe.kernels.end(), kernel);
    const auto index = static_cast<int>(found - recipe.kernels.begin());
    if (found == recipe.kernels.end()) recipe.kernels.push_back(kernel);
    return index;
  }

  // Gives the field its words, and returns its index.
  int add_field(FieldForm form, Binding binding) {
    form.word = recipe.form.words;
    recipe.form.words += std::ssize(binding.constant);
    if (form.kind != FieldKind::constant && form.kind != FieldKind::index) {
      const int axes = pass.range.extent.size();
      recipe.form.words += abi::stride_word + (form.kind == FieldKind::window ? axes : 2 * axes);
    }
    binding.margin = Margin::none(pass.range.extent.size());
    recipe.form.fields.push_back(form);
    pass.bindings.push_back(std::move(binding));
    return static_cast<int>(pass.bindings.size()) - 1;
  }

  // A number, a record, or a loop's step.
  int add_constant(const Operand& operand, int call, int parameter) {
    Binding binding{.constant = operand.constant};
    if (operand.array) {
      binding.counter = operand.array->buffer();
      binding.constant.resize(1);
    }
    return add_field({FieldKind::constant, call, parameter}, std::move(binding));
  }
};

inline bool is_constant(const Operand& operand, const Parameter& parameter) {
  return parameter.role == abi::Role::value && (!operand.array || operand.array->is_counter);
}

}  // namespace gridloomd
