#include "encode.h"

#include <algorithm>
#include <utility>

namespace gridloom::detail {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

void encode(const Number& number, v1::Number& out, Question& question) {
  std::visit(
      Overloaded{[&](bool x) { out.set_boolean(x); }, [&](std::int64_t x) { out.set_integer(x); },
                 [&](std::uint64_t x) {
                   if (!std::in_range<std::int64_t>(x)) return out.set_large_integer(x);
                   out.set_integer(static_cast<std::int64_t>(x));
                 },
                 [&](double x) { out.set_real(x); },
                 [&](std::complex<double> x) {
                   out.mutable_complex()->set_real(x.real());
                   out.mutable_complex()->set_imag(x.imag());
                 }},
      number.value);
  question.add(out);
}

void encode(const Record& record, v1::Record& out, Question& question) {
  question.add("record of " + std::to_string(record.fields.size()));
  for (const Number& field : record.fields) encode(field, *out.add_fields(), question);
}

void encode(const Padded& padded, v1::Padded& out, Question& question) {
  out.mutable_mode()->Add(padded.modes.begin(), padded.modes.end());
  question.add((padded.value ? "padded with a value " : "padded ") + out.SerializeAsString());
  if (padded.value) encode(*padded.value, *out.mutable_value(), question);
  out.set_array(padded.array.handle().name);
  question.add(padded.array.handle());
}

void set_bounds(const Slice& slice, std::int64_t extent, v1::FootprintAxis& out) {
  if (slice.step.value_or(1) != 1) throw TypeError("a footprint's slice has no step");
  const auto resolved = [&](std::int64_t at) {
    return std::clamp<std::int64_t>(at < 0 ? at + extent : at, 0, extent);
  };
  out.set_low(resolved(slice.start.value_or(0)));
  if (const auto stop = resolved(slice.stop.value_or(extent)); stop < extent)
    out.set_high(stop - 1);
}

// Where a box lies does not change the verdict, so `low` and `high` stay out of the question.
void encode(const Footprint::Axis& axis, std::int64_t extent, v1::FootprintAxis& out,
            Question& question) {
  const auto* follow = std::get_if<Follow>(&axis);
  if (follow) {
    out.set_follows(follow->axis);
    out.set_scale(follow->options.scale);
    out.set_divisor(follow->options.divisor);
  }
  question.add("axis " + out.SerializeAsString());
  std::visit(Overloaded{[&](std::int64_t at) {
                          out.set_low(at < 0 ? at + extent : at);
                          out.set_high(out.low());
                        },
                        [&](const Slice& slice) { set_bounds(slice, extent, out); },
                        [&](const Follow& moving) {
                          out.set_low(moving.options.low);
                          out.set_high(moving.options.high);
                        }},
             axis);
}

void encode(const Footprint& footprint, v1::Footprint& out, Question& question) {
  question.add(footprint.index ? "footprint with an index" : "footprint");
  std::vector<Footprint::Axis> box = footprint.box;
  Shape shape = footprint.array.shape();
  if (!footprint.index && box.size() < shape.size()) box.resize(shape.size(), all);
  shape.resize(box.size());  // the service refuses a box with too many axes
  for (std::size_t i = 0; i < box.size(); ++i) encode(box[i], shape[i], *out.add_box(), question);
  out.set_array(footprint.array.handle().name);
  question.add(footprint.array.handle());
  if (!footprint.index) return;
  out.set_index(footprint.index->handle().name);
  question.add(footprint.index->handle());
}

}  // namespace

void encode(const Slice& slice, v1::Slice& out) {
  if (slice.start) out.set_start(*slice.start);
  if (slice.stop) out.set_stop(*slice.stop);
  if (slice.step) out.set_step(*slice.step);
}

void encode(const Subscript& subscript, v1::Subscript& out) {
  std::visit(Overloaded{[&](std::int64_t at) { out.set_at(at); },
                        [&](const Slice& slice) { encode(slice, *out.mutable_slice()); },
                        [&](NewAxis) { out.mutable_new_axis(); },
                        [&](Ellipsis) { out.mutable_ellipsis(); }},
             subscript);
}

void encode(const Placement& placement, v1::Placement& out) {
  out.mutable_weights()->Add(placement.weights.begin(), placement.weights.end());
  if (const auto& axes = placement.split.listed) {
    out.mutable_split()->Add(axes->begin(), axes->end());
    out.set_replicated(axes->empty());
  }
}

void encode(const Argument::Value& argument, v1::Argument& out, Question& question) {
  std::visit(Overloaded{[&](const Array& x) {
                          out.set_array(x.handle().name);
                          question.add(x.handle());
                        },
                        [&](const Number& x) { encode(x, *out.mutable_number(), question); },
                        [&](const Record& x) { encode(x, *out.mutable_record(), question); },
                        [&](const Padded& x) { encode(x, *out.mutable_padded(), question); },
                        [&](const Footprint& x) { encode(x, *out.mutable_footprint(), question); }},
             argument);
}

}  // namespace gridloom::detail
