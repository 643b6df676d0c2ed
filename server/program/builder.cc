#include "server/program/builder.h"

#include <algorithm>

#include "server/core/error.h"
#include "server/program/loops.h"
#include "server/program/scatters.h"

namespace gridloomd {
namespace {

void check_name(const std::string& name, std::size_t in_use) {
  if (name.empty() || name.size() > 256) {
    refuse(ErrorKind::invalid, "an array or a kernel needs a name of 1 to 256 bytes, not '{:.40}'",
           name);
  }
  if (in_use >= max_names) {
    refuse(ErrorKind::invalid, "a connection can hold {} arrays, and as many kernels", max_names);
  }
}

}  // namespace

Builder::Builder(Inspector inspect, const Target& target)
    : workshop_(std::move(inspect), target),
      expressions_(workshop_, {[this](Steps steps) {
                                 if (!in_loop()) return earlier_.push_back(std::move(steps));
                                 for (Step& step : steps) destination().push_back(std::move(step));
                               },
                               [this](BufferId buffer) { dead_.push_back(buffer); },
                               [this](BufferId buffer) { return root_of(buffer); }}) {
  note_depth();
}

// A loop's variable may turn out to be its initial array.
BufferId Builder::root_of(BufferId buffer) const {
  for (auto open = open_.rbegin(); open != open_.rend(); ++open) {
    for (const Carried& carried : open->loop.carried) {
      if (carried.variable.buffer() == buffer) buffer = carried.initial.buffer();
    }
  }
  return buffer;
}

void Builder::defer_from(std::optional<Int> elements) {
  least_deferred_ = elements;
  note_depth();
}

void Builder::note_depth() {
  expressions_.is_recording = in_loop();
  expressions_.least_deferred = !least_deferred_ ? INT64_MAX : in_loop() ? 0 : *least_deferred_;
}

void Builder::compute(const std::string& name) {
  expressions_.settle();
  expressions_.compute(array(name).buffer());
}

void Builder::append(Steps steps, const std::string& origin) {
  expressions_.prepare(steps);
  for (Step& step : steps) {
    if (auto* launch = std::get_if<Launch>(&step)) launch->origin = origin;
    destination().push_back(std::move(step));
  }
}

const Builder::Binding& Builder::binding(const std::string& name) const {
  const auto found = arrays_.find(name);
  if (found == arrays_.end()) {
    refuse(ErrorKind::invalid,
           "there is no array '{:.60}'. (An array made in a loop's body ends with the loop.)",
           name);
  }
  return found->second;
}

const Array& Builder::array(const std::string& name) const { return binding(name).array; }

Builder::Binding Builder::leased(const Array& array) {
  return {array,
          Lease(nullptr, [this, buffer = array.buffer()](void*) { expressions_.drop(buffer); })};
}

void Builder::bind(const std::string& name, Binding binding) {
  if (in_loop()) open_.back().made.insert(name);
  if (on_name) on_name(binding.array.buffer(), name);
  arrays_.insert_or_assign(name, std::move(binding));
}

Steps& Builder::destination() {
  if (!in_loop()) return steps_;
  if (++recorded_ > max_loop_steps) {
    refuse(ErrorKind::invalid, "a loop's body can have {} steps", max_loop_steps);
  }
  return open_.back().loop.body;
}

void Builder::define_kernel(const std::string& id, const KernelSource& source) {
  check_name(id, kernels_.size());
  kernels_.insert_or_assign(id, workshop_.kernel(source));
}

void Builder::define_function(const std::string& id, const KernelSource& source) {
  check_name(id, 0);
  if (source.text.empty())
    refuse(ErrorKind::invalid, "function '{:.60}' has no source", source.name);
  if (functions_.size() == max_kernels)
    refuse(ErrorKind::invalid, "a connection can define {} functions", max_kernels);
  functions_.insert_or_assign(id, checked_source(source));
}

KernelSource Builder::function(const std::string& id) const {
  const auto found = functions_.find(id);
  return found == functions_.end() ? KernelSource{id} : found->second;
}

void Builder::create(const std::string& name, const ElementType& type, const Dims& shape,
                     bool zeroed, const Wish& wish) {
  check_new(name);
  if (!wish.like.empty() && (wish.placement.axes || !wish.placement.weights.empty()))
    refuse(ErrorKind::invalid, "an array cannot have both a placement and `like`");
  const Array array = wish.like.empty()
                          ? workshop_.reserve(type, shape, wish.placement)
                          : workshop_.reserve_like(this->array(wish.like), type, shape);
  append({Create{array, zeroed}}, {});
  bind(name, leased(array));
}

void Builder::view(const std::string& name, const std::string& of, std::span<const Subscript> index,
                   std::span<const Int> axes) {
  check_new(name);
  compute(of);
  Binding result = binding(of);
  result.array.view = indexed(result.array.view, index);
  if (!axes.empty()) result.array.view = transposed(result.array.view, axes);
  bind(name, std::move(result));
}

bool Builder::launch(const std::string& kernel, std::span<const Argument> arguments,
                     const Over& over, const std::string& origin) {
  const auto found = kernels_.find(kernel);
  if (found == kernels_.end()) refuse(ErrorKind::invalid, "there is no kernel '{:.60}'", kernel);
  Steps steps;
  append_launch(check_launch(found->second, arguments, over, workshop_.target()), workshop_, steps);
  append(std::move(steps), origin);
  return !found->second->has(abi::Role::group);
}

bool Builder::call(const std::string& name, const Call& call, const std::string& origin) {
  if (call.makes_array()) check_new(name);
  Steps steps;
  const std::optional<Array> result = expressions_.takes(call)
                                          ? expressions_.apply(call, origin)
                                          : append_call(call, workshop_, steps);
  if (!steps.empty()) append(std::move(steps), origin);
  if (result) bind(name, leased(*result));
  return result.has_value();
}

void Builder::check_new(const std::string& name) const {
  check_name(name, arrays_.size());
  // The steps before this one would go on using the old array, in every step of the loop.
  if (in_loop() && arrays_.contains(name) && !open_.back().made.contains(name)) {
    refuse(ErrorKind::invalid,
           "a loop's body cannot make '{}' anew, because it exists outside. Use another name, and "
           "give that as the `next` of a loop state",
           name);
  }
}

void Builder::forget(const std::string& name) {
  arrays_.erase(name);
  expressions_.release_write();
}

std::vector<Array> Builder::buffers() const {
  std::map<BufferId, Array> found;
  for (const auto& [name, binding] : arrays_) {
    const auto& [type, layout, view, is_counter] = binding.array;
    found.try_emplace(view.buffer, Array::whole(view.buffer, type, layout.shape, layout));
  }
  std::vector<Array> arrays;
  arrays.reserve(found.size());
  for (const auto& [buffer, array] : found) arrays.push_back(array);
  return arrays;
}

std::vector<std::string> Builder::covering_names() const {
  std::vector<std::string> names;
  std::set<BufferId> covered;
  for (const auto& [name, binding] : arrays_) {
    if (binding.array.is_whole() && covered.insert(binding.array.buffer()).second)
      names.push_back(name);
  }
  for (const auto& [name, binding] : arrays_) {
    if (!covered.contains(binding.array.buffer())) names.push_back(name);
  }
  return names;
}

std::vector<Array> Builder::placed_by_default(const Target& target) const {
  std::vector<Array> arrays = buffers();
  std::erase_if(arrays, [&](const Array& array) {
    return array.layout.replicated || array.layout != Layout::choose(array.layout.shape, target);
  });
  return arrays;
}

std::pair<Array, Builder::Lease> Builder::nameless_copy(const Array& array, const Layout& layout) {
  const Array copy = workshop_.reserve(array.type, array.shape(), layout);
  workshop_.copy(copy, array, steps_);
  return {copy, leased(copy).lease};
}

void Builder::move(const Array& array, const std::function<void()>& commit) {
  const Array moved = workshop_.reserve(array.type, array.shape());
  if (moved.layout == array.layout) return;
  workshop_.copy(moved, array, steps_);
  commit();
  const Lease lease = leased(moved).lease;
  for (auto& [name, binding] : arrays_) {
    if (binding.array.buffer() == array.buffer())
      binding = {moved.viewed(binding.array.view.through(moved.view)), lease};
  }
}

void Builder::begin_loop(Int count, const std::string& step, std::span<const State> state,
                         Int first) {
  if (count < 0) refuse(ErrorKind::invalid, "a loop cannot run {} times", count);
  if (open_.size() == max_loop_depth) {
    refuse(ErrorKind::invalid, "loops can be nested {} deep", max_loop_depth);
  }
  if (!step.empty()) check_name(step, arrays_.size());
  if (arrays_.contains(step)) {
    refuse(ErrorKind::invalid, "the name '{}' for the loop's step is taken", step);
  }
  compute_all();
  Array counter = workshop_.reserve(ElementType::of(abi::Scalar::int64), {});
  counter.is_counter = true;
  OpenLoop open{.loop = {.count = count, .counter = counter.buffer(), .first = first}};
  for (const State& variable : state) {
    check_new(variable.name);
    const Binding& initial = binding(variable.initial);
    // States that can trade places lie alike. Or else a swap would copy on some numbers of workers,
    // and leave the initial arrays behind.
    const auto like = std::ranges::find_if(open.loop.carried, [&](const Carried& other) {
      return other.initial.type.matches(initial.array.type) &&
             other.initial.shape() == initial.array.shape();
    });
    const Array own =
        workshop_.reserve_like(like == open.loop.carried.end() ? initial.array : like->variable,
                               initial.array.type, initial.array.shape());
    open.loop.carried.push_back({own, initial.array, own});
    open.variables.push_back({variable.name, initial.lease, leased(own).lease});
  }

  if (!in_loop()) recorded_ = 0;
  for (std::size_t i = 0; i < state.size(); ++i) {
    bind(state[i].name, {open.loop.carried[i].variable, open.variables[i].own});
  }
  open_.push_back(std::move(open));
  note_depth();
  if (!step.empty()) bind(step, {counter, nullptr});
}

void Builder::until(const std::string& condition) {
  if (!in_loop()) refuse(ErrorKind::invalid, "`until` belongs in the body of a loop");
  const Array& flag = array(condition);
  if (flag.type.scalar != abi::Scalar::boolean || !flag.shape().empty()) {
    refuse(flag.shape().empty() ? ErrorKind::type : ErrorKind::shape,
           "`until` takes a 0-d bool array, not {} of shape {}", flag.type.name(),
           to_string(flag.shape()));
  }
  append({Until{flag}}, {});
}

void Builder::end_loop(std::span<const std::string> next) {
  if (!in_loop()) refuse(ErrorKind::invalid, "no loop is open");
  try {
    expressions_.settle();
    for (const std::string& name : next) compute(name);
    set_next(open_.back().loop, next);
  } catch (const Error&) {
    abandon_loop();
    throw;
  }
  OpenLoop open = close_loop();
  Loop& loop = open.loop;
  drop_unused_expressions(loop);

  // A variable that only ever stands for its initial array is that array.
  std::vector<Carried> unchanged;
  std::set<BufferId> nameless;
  for (std::size_t i = 0; i < loop.carried.size(); ++i) {
    const Carried& carried = loop.carried[i];
    if (open.variables[i].initial.use_count() == 1) nameless.insert(carried.initial.buffer());
    if (carried.next.view != carried.variable.view) continue;
    unchanged.push_back(carried);
    if (const auto named = arrays_.find(open.variables[i].name); named != arrays_.end()) {
      named->second = {carried.initial, open.variables[i].initial};
    }
  }
  std::erase_if(loop.carried, [](const Carried& c) { return c.next.view == c.variable.view; });
  Step step = std::move(loop);
  for_each_array(step, [&](Array& array) {
    for (const Carried& variable : unchanged) array = substituted(array, variable);
  });

  if (in_loop()) {
    open_.back().loop.body.push_back(std::move(step));
  } else {
    Steps lowered;
    lower_loop(std::get<Loop>(std::move(step)), workshop_, lowered, nameless);
    std::move(lowered.begin(), lowered.end(), std::back_inserter(steps_));
  }
}

void Builder::set_next(Loop& loop, std::span<const std::string> next) const {
  if (!next.empty() && next.size() != loop.carried.size()) {
    refuse(ErrorKind::invalid, "the loop's state has {} arrays, but its body gives {}",
           loop.carried.size(), next.size());
  }
  for (std::size_t i = 0; i < next.size(); ++i) {
    const Array& given = array(next[i]);
    const Array& variable = loop.carried[i].variable;
    if (!given.type.matches(variable.type) || given.shape() != variable.shape()) {
      refuse(given.shape() == variable.shape() ? ErrorKind::type : ErrorKind::shape,
             "state {} of the loop is {} of shape {}, but its body gives {} of shape {}", i + 1,
             variable.type.name(), to_string(variable.shape()), given.type.name(),
             to_string(given.shape()));
    }
    loop.carried[i].next = given;
  }
}

void Builder::abandon_loop() {
  if (!in_loop()) refuse(ErrorKind::invalid, "no loop is open");
  for (const Variable& variable : close_loop().variables) forget(variable.name);
}

Builder::OpenLoop Builder::close_loop() {
  OpenLoop open = std::move(open_.back());
  open_.pop_back();
  note_depth();
  expressions_.forget_write();
  for (const std::string& name : open.made) forget(name);
  return open;
}

Steps Builder::take_steps() { return std::exchange(steps_, {}); }

std::vector<BufferId> Builder::take_dead() {
  return in_loop() ? std::vector<BufferId>{} : std::exchange(dead_, {});
}

}  // namespace gridloomd
