#include "server/program/loops.h"

#include <algorithm>
#include <set>

#include "server/core/error.h"

namespace gridloomd {
namespace {

// Lowers the inner loops, and checks again what substitution may have changed.
Steps lower_body(Steps body, Workshop& workshop) {
  Steps lowered;
  for (Step& step : body) {
    if (auto* loop = std::get_if<Loop>(&step)) {
      lower_loop(std::move(*loop), workshop, lowered);
      continue;
    }
    if (const auto* launch = std::get_if<Launch>(&step)) check_aliasing(*launch);
    if (auto* until = std::get_if<Until>(&step); until && !until->condition.is_whole()) {
      const Array own = workshop.reserve(until->condition.type, Dims{});
      workshop.copy(own, until->condition, lowered);
      until->condition = own;
    }
    lowered.push_back(std::move(step));
  }
  return lowered;
}

// The buffers that these steps make, but for those in the bodies of loops.
std::set<BufferId> made_by(const Steps& steps) {
  std::set<BufferId> made;
  for (const Step& step : steps) {
    if (const auto* create = std::get_if<Create>(&step)) made.insert(create->array.buffer());
    if (const auto* rebind = std::get_if<Rebind>(&step)) {
      for (const Rebind::Move& move : rebind->moves) made.insert(move.variable.buffer());
    }
  }
  return made;
}

// Ends the body by moving each variable on to its next value.
void append_moves(Loop& loop, Workshop& workshop) {
  std::set<BufferId> movable = made_by(loop.body);
  for (const Carried& carried : loop.carried) movable.insert(carried.variable.buffer());
  Rebind rebind;
  for (const Carried& carried : loop.carried) {
    Array source = carried.next;
    if (!source.is_whole() || source.layout != carried.variable.layout ||
        movable.erase(source.buffer()) == 0) {
      source = workshop.reserve_like(carried.variable, source.type, source.shape());
      workshop.copy(source, carried.next, loop.body);
    }
    rebind.moves.push_back({carried.variable, source});
  }
  if (!rebind.moves.empty()) loop.body.emplace_back(std::move(rebind));
}

// The arrays that these steps update in place, under the names that they have in their first step.
std::vector<View> updated_by(const Steps& steps) {
  std::vector<View> updated;
  std::vector<Rebind::Move> moves;
  for (const Step& step : steps) {
    if (const auto* loop = std::get_if<Loop>(&step)) {
      const std::vector<View> inner = updated_by(loop->body);
      updated.insert(updated.end(), inner.begin(), inner.end());
    } else if (const auto* rebind = std::get_if<Rebind>(&step)) {
      moves.insert(moves.end(), rebind->moves.begin(), rebind->moves.end());
    } else if (const auto* launch = std::get_if<Launch>(&step)) {
      for (std::size_t i = 0; i < launch->operands.size(); ++i) {
        if (launch->kernel->parameters[i].writes())
          updated.push_back(launch->operands[i].array->view);
      }
    }
  }
  // What becomes an updated variable is updated too.
  for (std::size_t i = 0; i < updated.size(); ++i) {
    std::erase_if(moves, [&, buffer = updated[i].buffer](const Rebind::Move& move) {
      if (move.variable.buffer() == buffer) updated.push_back(move.source.view);
      return move.variable.buffer() == buffer;
    });
  }
  return updated;
}

bool overlaps_any(const Array& array, const std::vector<View>& views) {
  const View own = array.view.boxed();
  return std::ranges::any_of(views, [&](const View& view) {
    return overlap(own, own.box(), view.boxed(), view.boxed().box());
  });
}

Steps with_frees(Steps body, std::set<BufferId> locals) {
  Steps reversed;
  for (auto step = body.rbegin(); step != body.rend(); ++step) {
    if (const auto* unshare = std::get_if<Unshare>(&*step);
        unshare && locals.erase(unshare->variable) > 0) {
      reversed.emplace_back(Free{unshare->variable});
      continue;
    }
    for_each_array(*step, [&](const Array& array) {
      if (locals.erase(array.buffer()) > 0) reversed.emplace_back(Free{array.buffer()});
    });
    reversed.push_back(std::move(*step));
  }
  return {std::make_move_iterator(reversed.rbegin()), std::make_move_iterator(reversed.rend())};
}

}  // namespace

Array substituted(const Array& array, const Carried& variable) {
  if (array.buffer() != variable.variable.buffer()) return array;
  return variable.initial.viewed(array.view.through(variable.initial.view));
}

Int stoppable_depth(const Steps& steps) {
  Int depth = std::numeric_limits<int>::max();
  for (const Step& step : steps) {
    if (const auto* loop = std::get_if<Loop>(&step))
      depth = std::min(depth, loop->writes_back ? 0 : 1 + stoppable_depth(loop->body));
  }
  return depth;
}

void lower_loop(Loop loop, Workshop& workshop, Steps& steps, const std::set<BufferId>& nameless) {
  loop.body = lower_body(std::move(loop.body), workshop);
  append_moves(loop, workshop);
  const std::vector<Carried> variables = std::exchange(loop.carried, {});

  std::set<BufferId> named, locals = made_by(loop.body);
  std::vector<View> others;
  for (const Step& step : loop.body) {
    for_each_array(step, [&](const Array& array) {
      named.insert(array.buffer());
      others.push_back(array.view);
    });
  }
  const std::vector<View> updated = updated_by(loop.body);
  Rebind start;
  Steps write_back;
  for (const Carried& carried : variables) {
    locals.erase(carried.variable.buffer());
    const bool is_updated = overlaps_any(carried.variable, updated);
    std::vector<View> rivals = others;
    for (const Carried& other : variables) {
      if (&other != &carried) rivals.push_back(other.initial.view);
    }
    if (overlaps_any(carried.initial, is_updated ? rivals : updated)) {
      refuse(ErrorKind::invalid,
             "a loop's body replaces a state, and updates it in place, while another state or the "
             "body itself uses the same elements. Give the loop a copy of that array");
    }
    if (carried.initial.is_whole() && carried.initial.layout == carried.variable.layout &&
        named.insert(carried.initial.buffer()).second) {
      start.moves.push_back({carried.variable, carried.initial});
    } else if (!is_updated || carried.initial.is_counter) {
      workshop.copy(carried.variable, carried.initial, steps);
    } else {
      const Array stand_in =
          workshop.reserve_like(carried.variable, carried.initial.type, carried.initial.shape());
      workshop.copy(stand_in, carried.initial, steps);
      start.moves.push_back({carried.variable, stand_in});
      write_back.emplace_back(workshop.assign(carried.initial, stand_in));
      write_back.emplace_back(Free{stand_in.buffer()});
    }
  }
  const bool shares = !start.moves.empty();
  if (shares) steps.emplace_back(start);
  for (const Rebind::Move& move : start.moves) {
    if (nameless.contains(move.source.buffer())) steps.emplace_back(Free{move.source.buffer()});
  }

  loop.body = with_frees(std::move(loop.body), locals);
  loop.writes_back = !write_back.empty();
  steps.emplace_back(std::move(loop));
  std::move(write_back.begin(), write_back.end(), std::back_inserter(steps));

  for (const Carried& carried : variables) {
    if (shares) steps.emplace_back(Unshare{carried.variable.buffer()});
  }
}

void drop_unused_expressions(Loop& loop) {
  std::set<BufferId> unused;
  for (const Step& step : loop.body) {
    if (const auto* create = std::get_if<Create>(&step)) unused.insert(create->array.buffer());
  }
  for (const Carried& carried : loop.carried) unused.erase(carried.next.buffer());
  Steps kept;
  for (auto step = loop.body.rbegin(); step != loop.body.rend(); ++step) {
    const auto* launch = std::get_if<Launch>(&*step);
    const auto* create = std::get_if<Create>(&*step);
    if (create ? unused.contains(create->array.buffer())
               : launch && launch->kernel->source.is_expression &&
                     unused.contains(launch->operands[0].array->buffer()))
      continue;
    for_each_array(*step, [&](const Array& array) { unused.erase(array.buffer()); });
    kept.push_back(std::move(*step));
  }
  loop.body.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
}

}  // namespace gridloomd
