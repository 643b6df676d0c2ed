#include "server/plan/pass_planner.h"

namespace gridloomd {
namespace {

// More than these crowd the registers.
constexpr std::size_t most_arrays = 16;

struct Touch {
  View view;
  Box reach;
  abi::Role role;
  bool writes;

  bool is_own_element() const { return role != abi::Role::near && role != abi::Role::accumulator; }
};

bool may_follow(const Touch& earlier, const Touch& later, const Launch& launch,
                const Array& array) {
  if (!(earlier.writes || later.writes) ||
      !overlap(earlier.view, earlier.reach, later.view, later.reach))
    return true;
  if (earlier.view == later.view && earlier.is_own_element() && later.is_own_element()) return true;
  if (earlier.writes) return false;
  // A result is written last of all. An array needs a second buffer, which is free if most of it is
  // new.
  return later.role == abi::Role::accumulator ||
         (later.view.dense() && !launch.range.stepped() &&
          2 * later.reach.volume() >= product(array.layout.shape));
}

}  // namespace

bool can_share_a_sweep(const Group& group) {
  const Launch& first = *group.launches[0];
  std::vector<Touch> touches;
  std::size_t accumulators = 0;
  for (const Launch* launch : group.launches) {
    if (launch->range != first.range ||
        launch->kernel->source.fast_math != first.kernel->source.fast_math)
      return false;
    const std::size_t earlier = touches.size();
    for (int i = 0; i < std::ssize(launch->operands); ++i) {
      const std::optional<Array>& array = launch->operands[i].array;
      if (!array || array->is_counter) continue;
      const Parameter& parameter = launch->kernel->parameters[i];
      const Touch touch{array->view, launch->reach(i), parameter.role, parameter.writes()};
      bool is_new = true;
      for (std::size_t j = 0; j < earlier; ++j) {
        if (!may_follow(touches[j], touch, *launch, *array)) return false;
        is_new &= touches[j].view != touch.view || touches[j].role != touch.role;
      }
      if (is_new) touches.push_back(touch);
      accumulators += parameter.role == abi::Role::accumulator;
    }
  }
  std::set<View> views;
  for (const Touch& touch : touches) {
    if (!group.temporary.contains(touch.view.buffer)) views.insert(touch.view);
  }
  return views.size() <= most_arrays && accumulators <= most_accumulators;
}

}  // namespace gridloomd
