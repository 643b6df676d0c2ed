#include "server/program/expressions/expressions.h"

#include <algorithm>

#include "server/program/failures.h"

namespace gridloomd {
namespace {

constexpr std::size_t most_terms = 160, most_values = 48, most_deferred = 128;
// Arrays without a name may stay for a result's sake, up to this many times its size.
constexpr Int most_kept = 2;
constexpr Int least_long_line = 32;

// It takes less to evaluate again than to read.
bool is_cheap(const TermPtr& root) {
  int cost = 0;
  for (const Term* term : terms_in(root))
    cost += term->value ? 0 : term->operation.is_heavy ? 3 : 1;
  return cost <= 2;
}

bool is_too_large(const TermPtr& root) {
  const std::vector<Term*> terms = terms_in(root);
  const std::size_t values =
      std::ranges::count_if(terms, [](const Term* term) { return term->value.has_value(); });
  return terms.size() > most_terms || values > most_values;
}

Int bytes_of(const Array& array) { return product(array.layout.shape) * array.type.size; }

Int nameless_bytes(const TermPtr& root) {
  std::set<BufferId> seen;
  Int bytes = 0;
  for (const Term* term : terms_in(root)) {
    if (term->pin && term->pin->is_nameless && seen.insert(term->array()->buffer()).second)
      bytes += bytes_of(*term->array());
  }
  return bytes;
}

const Array* array_in(const Call& call, std::size_t argument) {
  return argument < call.arguments.size() ? std::get_if<Array>(&call.arguments[argument]) : nullptr;
}

// Its lines along the axis are enough to occupy a GPU, with a thread for each.
bool has_many_lines(const Dims& shape, int axis) {
  const Int length = shape.size() > 1 ? shape[axis] : 0;
  return length > 0 && length <= 1024 && product(shape) / length >= Int{1} << 16;
}

bool is_tall_by_vector(const Call& call) {
  const Array *left = array_in(call, 0), *right = array_in(call, 1);
  if (call.function != "matmul" || left == nullptr || right == nullptr) return false;
  const Dims shape = left->shape();
  const int last = shape.size() - 1;
  return has_many_lines(shape, last) && left->is_whole() && left->layout.grid[last] == 1 &&
         right->shape() == Dims{shape[last]} && !left->type.is_record() &&
         traits(left->type.scalar).kind == 'f' && right->type.matches(left->type);
}

}  // namespace

bool Expressions::takes(const Call& call) const {
  if (is_elementwise(call.function) || call.function == "broadcast_to" || is_tall_by_vector(call))
    return true;
  const Array *first = array_in(call, 0), *second = array_in(call, 1);
  if (first == nullptr || first->type.is_record()) return false;
  if (call.function == "fill") return second != nullptr && !second->type.is_record();
  return call.function == "copy" && call.type && !call.type->is_record() && !call.placement.axes &&
         call.placement.weights.empty();
}

bool Expressions::merges(const Dims& shape) const {
  return product(shape) >= least_deferred && !workshop_.is_half_full();
}

TermPtr Expressions::leaf(const Array& array) {
  std::weak_ptr<Pin>& known = pins_[array.buffer()];
  std::shared_ptr<Pin> pin = known.lock();
  if (!pin) {
    known = pin = {new Pin, [this, buffer = array.buffer()](Pin* last) {
                     pins_.erase(buffer);
                     if (std::unique_ptr<Pin>(last)->is_nameless) host_.bury(buffer);
                   }};
  }
  return std::make_shared<Term>(Term{array.type.scalar, array, std::move(pin)});
}

// For use in a result of this shape.
TermPtr Expressions::term_for(const Array& array, const Dims& shape) {
  const auto found = deferred_.find(array.buffer());
  if (found == deferred_.end()) return leaf(array);
  const TermPtr& term = found->second.term;
  const bool is_new = !term->was_evaluated && product(array.shape()) == product(shape);
  if (array.is_whole() && (is_new || is_cheap(term))) return term;
  compute(array.buffer());
  return leaf(array);
}

TermPtr Expressions::converted(TermPtr term, abi::Scalar type, bool merges) {
  if (term->type == type) return term;
  const Array* array = term->array();
  auto result = std::make_shared<Term>(Term{.type = type,
                                            .function = "astype",
                                            .operation = conversion(term->type, type),
                                            .operands = {term}});
  if (merges || array == nullptr) return result;
  const Array copy = workshop_.reserve_like(*array, ElementType::of(type), array->shape());
  deferred_[copy.buffer()] = {copy, result};
  compute(copy.buffer());
  result->pin->is_nameless = true;
  return result;
}

// With a type, the call is a mere conversion of its last argument.
TermPtr Expressions::term_for(const Call& call, const Dims& shape,
                              std::optional<abi::Scalar> type) {
  std::vector<Typed> typed;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const Array* array = array_in(call, i);
    const auto* number = std::get_if<Number>(&call.arguments[i]);
    if (number == nullptr && (array == nullptr || array->type.is_record()))
      refuse(ErrorKind::type, "{} takes numbers, and arrays of them", call.function);
    typed.push_back(array ? Typed{array->type.scalar} : Typed{{}, *number});
    if (call.number_types.contains(i)) typed[i].type = call.number_types.at(i);
  }
  Term term{
      .function = type ? "astype" : call.function,
      .operation = type ? conversion(*typed[0].type, *type) : operation_for(call.function, typed)};
  term.type = term.operation.result;

  for (std::size_t i = 0; i < term.operation.operands.size(); ++i) {
    const abi::Scalar wanted = term.operation.operands[i];
    if (const Array* array = array_in(call, i)) {
      term.operands.push_back(converted(term_for(*array, shape), wanted, merges(shape)));
      continue;
    }
    const std::optional<Number> number = as_operand(*typed[i].number, wanted);
    if (!number) {
      refuse(ErrorKind::type, "{} computes in {} here, and {} does not fit", call.function,
             traits(wanted).name, to_string(*typed[i].number));
    }
    term.operands.push_back(std::make_shared<Term>(Term{wanted, *number}));
  }
  auto root = std::make_shared<Term>(std::move(term));
  for (std::size_t i = 0; i < call.arguments.size() && is_too_large(root); ++i) {
    if (const Array* array = array_in(call, i)) compute(array->buffer());
  }
  return root;
}

std::optional<Array> Expressions::apply(const Call& call, const std::string& origin) {
  settle();
  check_options(call);
  if (call.function == "fill") {
    const Array target = *array_in(call, 0);
    const Array value = without_leading_ones(*array_in(call, 1), target.shape().size());
    check_fit(value.shape(), target.shape());
    if (value.view != target.view)
      write(target, term_for({call.function, {value}}, target.shape(), target.type.scalar), origin);
    return std::nullopt;
  }
  if (call.function == "matmul") return times_vector(call, origin);

  auto [shape, model] = broadcast_of(call);
  if (call.in_place) {
    const Array* target = array_in(call, 0);
    if (target == nullptr)
      refuse(ErrorKind::type, "`in_place` needs an array as the first argument");
    check_fit(shape, target->shape());
    const TermPtr term = term_for(call, shape, {});
    if (!is_same_kind(term->type, target->type.scalar)) {
      refuse(ErrorKind::type, "{} gives {} here, which an array of {} cannot take in place",
             call.function, traits(term->type).name, target->type.name());
    }
    write(*target, converted(term, target->type.scalar, true), origin);
    return std::nullopt;
  }

  std::optional<abi::Scalar> type;
  if (!is_elementwise(call.function)) {
    if (model == nullptr) refuse(ErrorKind::type, "{} takes an array", call.function);
    type = call.type.value_or(model->type).scalar;
  }
  if (call.function == "broadcast_to") {
    const Dims wanted = checked_shape(call.shape, model->type.size);
    check_fit(std::exchange(shape, wanted), wanted);
  }
  const TermPtr term = term_for(call, shape, type);
  const ElementType result = ElementType::of(term->type);
  return define(
      model ? workshop_.reserve_like(*model, result, shape) : workshop_.reserve(result, shape),
      term, origin);
}

// A tall matrix's product is a sum along its rows, which takes in the matrix's own term.
Array Expressions::times_vector(const Call& call, const std::string& origin) {
  const auto [shape, model] = broadcast_of(call);
  const TermPtr terms = term_for({"multiply", call.arguments}, shape, {});
  std::vector<std::vector<Int>> cuts;
  cuts.reserve(shape.size());
  for (int axis = 0; axis + 1 < shape.size(); ++axis) cuts.push_back(model->layout.cuts_on(axis));
  const Layout layout = Layout::cut(cuts, model->layout.replicated);
  Array result = workshop_.reserve(model->type, layout.shape, layout);
  Launch launch =
      folding_lines(terms, shape, shape.size() - 1,
                    fmt::format("Folding<{0}, {0}, gridloom::Adding<{0}>>", cpp_name(result.type)),
                    result, workshop_);
  launch.origin = origin;
  host_.emit({Create{result, false}, std::move(launch)});
  return result;
}

Array Expressions::define(const Array& array, TermPtr term, const std::string& origin) {
  deferred_[array.buffer()] = {array, std::move(term), origin};
  if (!merges(array.shape())) compute(array.buffer());
  if (deferred_.size() > most_deferred) compute(deferred_.begin()->first);
  return array;
}

void Expressions::write(const Array& target, TermPtr value, const std::string& origin) {
  if (deferred_.contains(target.buffer()) && target.is_whole()) {
    define(target, std::move(value), origin);
    return;
  }
  compute(target.buffer());
  Launch launch = assignment(value, target, workshop_);
  launch.origin = origin;
  held_ = {std::move(launch), leaf(target), std::move(value)};
  release_write();
}

std::vector<BufferId> Expressions::readers_of(BufferId buffer) const {
  std::vector<BufferId> readers;
  const auto reads = [&, root = host_.root_of(buffer)](const Term* term) {
    return term->array() != nullptr && host_.root_of(term->array()->buffer()) == root;
  };
  for (const auto& [id, deferred] : deferred_) {
    const std::vector<Term*> terms = terms_in(deferred.term);
    if (std::ranges::any_of(terms, reads)) readers.push_back(id);
  }
  return readers;
}

void Expressions::release_write() {
  if (held_ && readers_of(held_->target->array()->buffer()).empty())
    host_.emit({std::exchange(held_, std::nullopt)->launch});
}

void Expressions::settle() {
  if (held_) {
    for (const BufferId reader : readers_of(held_->target->array()->buffer())) compute(reader);
    release_write();
  }
  if (!std::exchange(has_new_nameless_, false) || is_recording) return;
  std::vector<BufferId> greedy;
  for (const auto& [id, deferred] : deferred_) {
    if (nameless_bytes(deferred.term) / most_kept > bytes_of(deferred.array)) greedy.push_back(id);
  }
  for (const BufferId buffer : greedy) compute(buffer);
}

void Expressions::compute(BufferId buffer) {
  const auto found = deferred_.find(buffer);
  if (found == deferred_.end()) return;
  const Deferred deferred = found->second;
  Launch launch = assignment(deferred.term, deferred.array, workshop_);
  launch.origin = deferred.origin;
  host_.emit({Create{deferred.array, false}, std::move(launch)});
  deferred_.erase(found);
  // Those that it is a part of now read it.
  *deferred.term = *leaf(deferred.array);
}

void Expressions::compute_all() {
  settle();
  while (!deferred_.empty()) compute(deferred_.begin()->first);
}

void Expressions::take_in(Launch& reduction) {
  const Array array = *reduction.operands[0].array, result = *reduction.operands[1].array;
  const Dims shape = array.shape();
  const Routine& routine = reduction.routine;
  const bool is_deferred = deferred_.contains(array.buffer());
  if (routine.kind == RoutineKind::none) {
    const TermPtr term = is_deferred ? term_for(array, shape) : nullptr;
    if (term && !term->value) reduction = folding(term, reduction, workshop_);
    return;
  }
  const int axis = routine.axis();
  if (std::ranges::count(routine.axes, true) != 1 || !has_many_lines(shape, axis)) return;
  // The routine takes short lines well only where a CPU adds them up, and a kernel reads long ones
  // well if they are rows.
  const bool gains =
      shape[axis] < least_long_line
          ? workshop_.target().device == DeviceKind::cuda || reduction.rule.starts_with("Seeking")
          : is_deferred && axis == shape.size() - 1;
  if (gains)
    reduction = folding_lines(term_for(array, shape), shape, axis, reduction.rule,
                              first_along(result, axis), workshop_);
}

void Expressions::prepare(Steps& steps) {
  settle();
  for (Step& step : steps) {
    if (auto* launch = std::get_if<Launch>(&step); launch && !launch->rule.empty())
      take_in(*launch);
    for_each_array(step, [&](const Array& array) { compute(array.buffer()); });
  }
  if (deferred_.empty()) return;
  for (const Region& written : effects_of(steps).writes) {
    for (const BufferId reader : readers_of(written.buffer())) compute(reader);
  }
}

void Expressions::drop(BufferId buffer) {
  if (deferred_.erase(buffer) > 0) return;
  const auto pinned = pins_.find(buffer);
  if (pinned == pins_.end()) return host_.bury(buffer);
  pinned->second.lock()->is_nameless = has_new_nameless_ = true;
}

}  // namespace gridloomd
