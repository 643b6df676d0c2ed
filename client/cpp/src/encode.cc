#include "encode.h"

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

void encode(const Argument::Value& argument, v1::Argument& out, Question& question) {
  std::visit(Overloaded{[&](const Array& x) {
                          out.set_array(x.handle().name);
                          question.add(x.handle());
                        },
                        [&](const Number& x) { encode(x, *out.mutable_number(), question); },
                        [&](const Record& x) { encode(x, *out.mutable_record(), question); },
                        [&](const Padded& x) { encode(x, *out.mutable_padded(), question); }},
             argument);
}

}  // namespace gridloom::detail
