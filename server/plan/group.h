// Consecutive launches that are to share a pass.
#pragma once

#include <algorithm>
#include <set>

#include "server/plan/form.h"
#include "server/plan/plan.h"
#include "server/program/traits.h"

namespace gridloomd {

// More would crowd the registers.
inline constexpr std::size_t most_accumulators = 4;

struct Group {
  std::vector<const Launch*> launches;
  std::vector<const KernelTraits*> traits;  // of each; none for one launch on its own
  // Of the buffers that are made among these launches:
  std::set<BufferId> zeroed;     // those that start as zeros
  std::set<BufferId> temporary;  // those that nothing later uses, and so need no memory

  // As how many arguments.
  int uses_of(BufferId buffer) const {
    int uses = 0;
    for (const Launch* launch : launches) {
      for (const Operand& operand : launch->operands)
        uses += operand.array && operand.array->buffer() == buffer;
    }
    return uses;
  }
};

struct PlannedPass {
  Pass pass;  // without its module and its windows' ids
  Recipe recipe;
  std::set<BufferId> unallocated;  // temporaries that stay in registers
  std::set<BufferId> overwritten;  // whose zeros the pass does not read, and replaces in full

  // Returns the kernel's place in the recipe.
  int add_kernel(const KernelPtr& kernel) {
    const auto found = std::ranges::find(recipe.kernels, kernel);
    const auto index = static_cast<int>(found - recipe.kernels.begin());
    if (found == recipe.kernels.end()) recipe.kernels.push_back(kernel);
    return index;
  }

  // Gives the field its words, and returns its index.
  int add_field(FieldForm form, Binding binding) {
    const bool is_pointwise = form.kind == FieldKind::element || form.kind == FieldKind::window ||
                              form.kind == FieldKind::reduction;
    if (is_pointwise) form.axes = pass.range.extent.size();
    form.word = recipe.form.words;
    recipe.form.words = form.first_constant() + int(binding.constant.size());
    binding.margin = Margin::none(form.axes);
    recipe.form.fields.push_back(form);
    pass.bindings.push_back(std::move(binding));
    return static_cast<int>(pass.bindings.size()) - 1;
  }

  // One that is a mere by-product, and that nobody reads, needs no work.
  int add_accumulator(const Launch& launch, int call, int parameter, const Group& group) {
    const View& view = launch.operands[parameter].array->view;
    const bool is_only_use = group.uses_of(view.buffer) == 1;
    if (launch.is_dry) return add_field({FieldKind::ignored, call, parameter}, {});
    if (is_only_use && group.temporary.contains(view.buffer) && launch.kernel->writes_elements()) {
      unallocated.insert(view.buffer);
      return add_field({FieldKind::ignored, call, parameter}, {});
    }
    if (is_only_use && product(launch.operands[parameter].array->layout.shape) == 1)
      overwritten.insert(view.buffer);
    const int offset = recipe.form.partial_size;
    recipe.form.partial_size +=
        round_up(launch.kernel->parameters[parameter].state_size, abi::state_alignment);
    return add_field(
        {.kind = FieldKind::reduction, .call = call, .parameter = parameter, .offset = offset},
        {.access = Access::direct, .view = view, .reach = view.box()});
  }

  int add_seed(const Operand& operand, int call, int parameter) {
    return add_field({FieldKind::random, call, parameter}, {.constant = operand.constant});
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
