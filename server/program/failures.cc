#include "server/program/failures.h"

#include <algorithm>

namespace gridloomd {
namespace {

constexpr std::size_t max_stains = 64;  // per buffer; more are merged
constexpr std::size_t max_unreported = 64;

class EffectFinder {
 public:
  // `surely` says that the steps run, whatever the data.
  void walk(const Steps& steps, bool surely) {
    for (const Step& step : steps) {
      if (const auto* create = std::get_if<Create>(&step)) {
        make(create->array);
      } else if (const auto* free = std::get_if<Free>(&step)) {
        effects.freed.push_back(free->buffer);
      } else if (const auto* launch = std::get_if<Launch>(&step)) {
        visit(*launch, surely);
        effects.kernels.insert(launch->kernel);
      } else if (const auto* until = std::get_if<Until>(&step)) {
        read(Region::of(until->condition.view));
        surely = false;
      } else if (const auto* rebind = std::get_if<Rebind>(&step)) {
        visit(*rebind);
      } else if (const auto* loop = std::get_if<Loop>(&step); loop && loop->count > 0) {
        walk(loop->body, surely);
      }
    }
  }

  // A write to a variable may land in any buffer that a variable has stood for.
  void finish() {
    const bool written =
        std::ranges::any_of(variables_, [&](BufferId id) { return updated_.contains(id); });
    if (written) effects.writes.insert(effects.writes.end(), shared_.begin(), shared_.end());
  }

  Effects effects;

 private:
  void make(const Array& array) {
    effects.made.push_back(array.buffer());
    effects.writes.push_back(Region::of(array.view));
    defined_.insert_or_assign(array.buffer(), effects.writes.back());
  }

  void read(const Region& region) {
    const auto known = defined_.find(region.buffer());
    if (known == defined_.end() || !known->second.covered(region).contains(region.points)) {
      effects.reads.push_back(region);
    }
  }

  void visit(const Rebind& rebind) {
    for (const Rebind::Move& move : rebind.moves) {
      read(Region::of(move.source.view));
      shared_.push_back(Region::of(move.source.view));
    }
    for (const Rebind::Move& move : rebind.moves) {
      make(move.variable);
      variables_.push_back(move.variable.buffer());
    }
  }

  void visit(const Launch& launch, bool surely) {
    const auto region = [&](int i) {
      Region touched{launch.operands[i].array->view, launch.reach(i)};
      const abi::Role role = launch.kernel->parameters[i].role;
      if (!launch.range.stepped() ||
          (role != abi::Role::value && role != abi::Role::update && role != abi::Role::out))
        return touched;
      std::vector<Subscript> visited;
      visited.reserve(touched.points.axes());
      for (int axis = 0; axis < touched.points.axes(); ++axis) {
        visited.emplace_back(
            Slice{touched.points.low[axis], touched.points.high[axis], launch.range.step[axis]});
      }
      return Region::of(indexed(touched.view, visited));
    };
    const std::vector<Parameter>& parameters = launch.kernel->parameters;
    for (int i = 0; i < std::ssize(parameters); ++i) {
      if (parameters[i].reads() && launch.operands[i].array) read(region(i));
      if (launch.operands[i].list) read(Region::of(launch.operands[i].list->view));
    }
    for (int i = 0; i < std::ssize(parameters); ++i) {
      if (!parameters[i].writes() || (launch.is_dry && parameters[i].role != abi::Role::scatter))
        continue;
      const Region& written = effects.writes.emplace_back(region(i));
      updated_.insert(written.buffer());
      defined_.try_emplace(written.buffer(), written);
      if (surely) effects.overwrites.push_back(written);
    }
  }

  std::map<BufferId, Region> defined_;
  std::set<BufferId> updated_;
  std::vector<BufferId> variables_;
  std::vector<Region> shared_;
};

}  // namespace

Box Region::covered(const Region& other) const {
  if (view == other.view) return points;
  return view.dense() ? other.view.preimage(view.image(points)) : Box::none(other.points.axes());
}

Effects effects_of(const Steps& steps) {
  EffectFinder finder;
  finder.walk(steps, true);
  finder.finish();
  return std::move(finder.effects);
}

Failures::CausePtr Failures::add(Failure failure) {
  auto cause = std::make_shared<Cause>(Cause{std::move(failure)});
  await_report(cause);
  return cause;
}

void Failures::await_report(const CausePtr& cause) {
  std::erase_if(unreported_, [](const CausePtr& old) { return old->reported; });
  const bool is_listed = std::ranges::contains(unreported_, cause);
  if (!is_listed && unreported_.size() < max_unreported) unreported_.push_back(cause);
  cause->reported = false;
}

Failures::CausePtr Failures::find_absent(const Effects& effects) const {
  for (const auto* regions : {&effects.reads, &effects.writes}) {
    for (const Region& region : *regions) {
      if (const auto found = absent_.find(region.buffer()); found != absent_.end())
        return found->second;
    }
  }
  return nullptr;
}

Failures::CausePtr Failures::find(const Effects& effects) const {
  for (const Region& region : effects.reads) {
    const auto found = stains_.find(region.buffer());
    if (found == stains_.end()) continue;
    for (const Stain& stain : found->second) {
      if (overlap(stain.region.view, stain.region.points, region.view, region.points))
        return stain.cause;
    }
  }
  return find_absent(effects);
}

void Failures::record(const Effects& effects, const CausePtr& cause) {
  if (cause) {
    if (effects.computes()) await_report(cause);
    for (const Region& region : effects.writes) stain(region, cause);
  } else {
    for (const Region& region : effects.overwrites) clean(region);
  }
  for (const BufferId buffer : effects.freed) {
    stains_.erase(buffer);
    absent_.erase(buffer);
  }
}

void Failures::record_absent(const Effects& effects, const CausePtr& cause) {
  for (const BufferId buffer : effects.made) absent_.emplace(buffer, cause);
}

void Failures::stain(const Region& region, const CausePtr& cause) {
  std::vector<Stain>& stains = stains_[region.buffer()];
  std::erase_if(stains, [&](const Stain& old) {
    return region.covered(old.region).contains(old.region.points);
  });
  if (stains.size() < max_stains) return stains.push_back({region, cause});
  Region& last = stains.back().region;
  const Box both = hull(last.view.image(last.points), region.view.image(region.points));
  last = {View::whole(region.buffer(), both.high), both};
}

void Failures::clean(const Region& region) {
  const auto found = stains_.find(region.buffer());
  if (found == stains_.end()) return;
  for (const Stain& old : std::exchange(found->second, {})) {
    for (const Box& rest : difference(old.region.points, region.covered(old.region))) {
      stain({old.region.view, rest}, old.cause);
    }
  }
  if (found->second.empty()) stains_.erase(found);
}

void Failures::throw_if_spoiled(const View& view) const {
  if (const CausePtr cause = find({.reads = {Region::of(view)}})) raise(cause);
}

void Failures::throw_unreported() {
  CausePtr first;
  for (const CausePtr& cause : std::exchange(unreported_, {})) {
    if (!std::exchange(cause->reported, true) && !first) first = cause;
  }
  if (first) raise(first);
}

void Failures::raise(const CausePtr& cause) {
  cause->reported = true;
  throw Error(cause->failure);
}

}  // namespace gridloomd
