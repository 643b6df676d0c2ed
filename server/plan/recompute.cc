#include "server/plan/recompute.h"

#include <algorithm>
#include <set>

namespace gridloomd {
namespace {

constexpr std::size_t most_steps_apart = 32;

struct Touched {
  std::set<BufferId> read, written, summed;
};

Touched touched_by(const Launch& launch) {
  Touched touched;
  for (std::size_t i = 0; i < launch.operands.size(); ++i) {
    const Parameter& parameter = launch.kernel->parameters[i];
    if (launch.operands[i].list) touched.read.insert(launch.operands[i].list->buffer());
    if (!launch.operands[i].array) continue;
    (parameter.role == abi::Role::accumulator ? touched.summed
     : parameter.writes()                     ? touched.written
                                              : touched.read)
        .insert(launch.operands[i].array->buffer());
  }
  return touched;
}

bool meet(const std::set<BufferId>& a, const std::set<BufferId>& b) {
  return std::ranges::any_of(a, [&](BufferId buffer) { return b.contains(buffer); });
}

// The next launch that names the temporary, if it must wait for a sum and the inputs still stand.
std::optional<std::size_t> find_reader(const Steps& steps, std::size_t index, const Touched& own) {
  bool waits = false;
  for (std::size_t i = index + 1; i < std::min(steps.size(), index + most_steps_apart); ++i) {
    const auto* free = std::get_if<Free>(&steps[i]);
    if (std::holds_alternative<Create>(steps[i]) || (free && !own.read.contains(free->buffer)))
      continue;
    const auto* launch = std::get_if<Launch>(&steps[i]);
    if (launch == nullptr) break;
    const Touched other = touched_by(*launch);
    if (meet(other.written, own.written) || meet(other.summed, own.written)) break;
    waits |= meet(other.read, own.summed);
    if (meet(other.read, own.written)) return waits ? std::optional(i) : std::nullopt;
    if (meet(other.written, own.read) || meet(other.summed, own.read)) break;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Recomputation> recomputed(const Steps& steps, std::size_t index,
                                        const std::function<BufferId()>& fresh) {
  const auto* producer = std::get_if<Launch>(&steps[index]);
  if (producer == nullptr) return std::nullopt;
  const Touched own = touched_by(*producer);
  if (own.summed.empty() || own.written.size() != 1 || meet(own.read, own.written) ||
      meet(own.read, own.summed) || meet(own.written, own.summed))
    return std::nullopt;
  const BufferId temporary = *own.written.begin();

  std::size_t first = index;
  const Create* made = nullptr;
  while (made == nullptr && first > 0 && std::holds_alternative<Create>(steps[first - 1])) {
    const auto& create = std::get<Create>(steps[--first]);
    if (create.array.buffer() == temporary) made = &create;
  }
  const std::optional<std::size_t> reader = made ? find_reader(steps, index, own) : std::nullopt;
  if (!reader || !is_freed_next(std::span(steps).subspan(*reader + 1), temporary))
    return std::nullopt;

  Recomputation result{{steps.begin(), steps.begin() + Int(index) + 1},
                       first,
                       0,
                       producer,
                       &std::get<Launch>(steps[*reader])};
  Steps& out = result.steps;
  out.emplace_back(Free{temporary});
  out.insert(out.end(), steps.begin() + Int(index) + 1, steps.begin() + Int(*reader));
  result.second = out.size();

  const BufferId second = fresh();
  const auto rename = [&](Array& array) {
    if (array.buffer() == temporary) array.view.buffer = second;
  };
  for_each_array(out.emplace_back(*made), rename);
  Launch copy = *producer;
  copy.is_recomputation = true;
  Steps dropped;
  for (Operand& operand : copy.operands) {
    if (!operand.array || !own.summed.contains(operand.array->buffer())) continue;
    operand.array = Array::whole(fresh(), operand.array->type, {}, Layout::whole({1}));
    out.emplace_back(Create{*operand.array, false});
    operand.array->view = operand.array->view.boxed();
    dropped.emplace_back(Free{operand.array->buffer()});
  }
  for_each_array(out.emplace_back(std::move(copy)), rename);
  for_each_array(out.emplace_back(steps[*reader]), rename);
  out.emplace_back(Free{second});
  out.insert(out.end(), dropped.begin(), dropped.end());
  out.insert(out.end(), steps.begin() + Int(*reader) + 1, steps.end());
  return result;
}

}  // namespace gridloomd
