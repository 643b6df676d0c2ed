#include "server/plan/unroll.h"

#include <algorithm>
#include <map>
#include <set>

namespace gridloomd {
namespace {

class Unroller {
 public:
  Unroller(const Loop& loop, const std::function<BufferId()>& fresh) : loop_(loop), fresh_(fresh) {}

  void add_copy(int copy) {
    for (const Step& step : loop_.body) {
      if (const auto* create = std::get_if<Create>(&step)) {
        Create renamed = *create;
        renamed.array.view.buffer = names_[create->array.buffer()] = *made_.insert(fresh_()).first;
        steps_.emplace_back(std::move(renamed));
      } else if (const auto* free = std::get_if<Free>(&step)) {
        names_.erase(free->buffer);
        free_unnamed();
      } else if (const auto* rebind = std::get_if<Rebind>(&step)) {
        move_variables(*rebind);
      } else {
        add_launch(std::get<Launch>(step), copy);
      }
    }
  }

  Steps finish() && {
    Rebind rebind;
    for (const auto& [id, variable] : variables_) {
      if (actual(id) == id) continue;
      rebind.moves.push_back({variable, variable});
      rebind.moves.back().source.view.buffer = actual(id);
    }
    if (!rebind.moves.empty()) steps_.emplace_back(std::move(rebind));
    names_.clear();
    free_unnamed();
    return std::move(steps_);
  }

 private:
  BufferId actual(BufferId name) const {
    const auto found = names_.find(name);
    return found == names_.end() ? name : found->second;
  }

  void add_launch(Launch launch, int copy) {
    for (std::size_t i = 0; i < launch.operands.size(); ++i) {
      Operand& operand = launch.operands[i];
      if (launch.kernel->parameters[i].role == abi::Role::random) operand.constant[1] = copy;
      if (!operand.array) continue;
      if (operand.array->buffer() == loop_.counter) operand.constant = {abi::Word(copy)};
      operand.array->view.buffer = actual(operand.array->buffer());
    }
    steps_.emplace_back(std::move(launch));
  }

  void move_variables(const Rebind& rebind) {
    std::map<BufferId, BufferId> moved;
    for (const Rebind::Move& move : rebind.moves) {
      moved[move.variable.buffer()] = actual(move.source.buffer());
      variables_.emplace(move.variable.buffer(), move.variable);
    }
    for (const auto& [variable, buffer] : moved) names_[variable] = buffer;
    free_unnamed();
  }

  void free_unnamed() {
    std::erase_if(made_, [&](BufferId buffer) {
      const bool is_named =
          std::ranges::any_of(names_, [&](const auto& name) { return name.second == buffer; });
      if (!is_named) steps_.emplace_back(Free{buffer});
      return !is_named;
    });
  }

  const Loop& loop_;
  const std::function<BufferId()>& fresh_;
  std::map<BufferId, BufferId> names_;  // what the body's buffers stand for by now
  std::map<BufferId, Array> variables_;
  std::set<BufferId> made_;
  Steps steps_;
};

}  // namespace

Steps unrolled(const Loop& loop, int times, const std::function<BufferId()>& fresh) {
  Unroller unroller(loop, fresh);
  for (int copy = 0; copy < times; ++copy) unroller.add_copy(copy);
  return std::move(unroller).finish();
}

}  // namespace gridloomd
