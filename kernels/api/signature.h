// Has the compiler describe a kernel's parameters, as data that the daemon reads from its output.
#pragma once

#include "kernels/api/group.h"
#include "kernels/api/indexed.h"
#include "kernels/api/random.h"
#include "kernels/api/scatter.h"

namespace gridloom {

template <class T>
constexpr abi::Scalar scalar_of() {
  using enum abi::Scalar;
  if constexpr (same<T, bool>) {
    return boolean;
  } else if constexpr (Floating<T>) {
    return sizeof(T) == 4 ? float32 : float64;
  } else if constexpr (OneOf<T, std::complex<float>, std::complex<double>>) {
    return sizeof(T) == 8 ? complex64 : complex128;
  } else if constexpr (__is_enum(T)) {
    return scalar_of<__underlying_type(T)>();
  } else if constexpr (Integral<T>) {
    const int doublings = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return abi::Scalar(int(T(-1) < T(0) ? int8 : uint8) + doublings);
  } else {
    return record;
  }
}

template <class T>
concept Field = Real<T> || __is_enum(T);

// Converts to any number, and notes which. Braces around a row of these reach every field of a
// plain struct in order, through nested structs and arrays.
struct FieldProbe {
  abi::Scalar* seen;
  template <Field T>
  constexpr operator T() const {
    *seen = scalar_of<T>();
    return T{};
  }
};

template <class T, int... I>
constexpr int count_fields(Sequence<I...>) {
  constexpr int count = sizeof...(I);
  if constexpr (count > abi::max_record_fields) {
    return 0;
  } else if constexpr (requires { T{(void(I), FieldProbe{})..., FieldProbe{}}; }) {
    return count_fields<T>(Sequence<I..., count>{});
  } else {
    // A further member that is no number, such as a pointer, would take these empty braces.
    return requires { T{(void(I), FieldProbe{})..., {}}; } ? 0 : count;
  }
}

template <class T>
constexpr int field_count() {
  if constexpr (__is_class(T) && __is_aggregate(T)) return count_fields<T>(Sequence<>{});
  return 0;
}

template <class T, int... I>
constexpr void note_fields(abi::Scalar* fields, Sequence<I...>) {
  if constexpr (sizeof...(I) > 0) static_cast<void>(T{FieldProbe{fields + I}...});
}

template <class T>
constexpr abi::Parameter describe_element(abi::Role role, int axes = 0) {
  abi::Parameter parameter{};
  parameter.axes = axes;
  parameter.scalar = scalar_of<T>();
  const bool plain =
      parameter.scalar != abi::Scalar::record || (__is_class(T) && __is_trivially_copyable(T));
  parameter.role = plain ? role : abi::Role::unsupported;
  parameter.size = sizeof(T);
  parameter.field_count = field_count<T>();
  note_fields<T>(parameter.fields, UpTo<field_count<T>()>{});
  return parameter;
}

// By the parameter's bare type. `Mutable` says that it is a reference without const.
template <bool Mutable, class T>
constexpr abi::Parameter describe(T*) {
  return describe_element<T>(Mutable ? abi::Role::update : abi::Role::value);
}
template <bool Mutable, class T>
constexpr abi::Parameter describe(Out<T>*) {
  return describe_element<T>(abi::Role::out);
}
template <bool Mutable, int N>
constexpr abi::Parameter describe(Index<N>*) {
  return describe_element<long>(abi::Role::index, N);
}
template <bool Mutable, class T, int... Radius>
constexpr abi::Parameter describe(Near<T, Radius...>*) {
  abi::Parameter parameter = describe_element<Bare<T>>(abi::Role::near);
  ((parameter.radius[parameter.axes++] = Radius), ...);
  return parameter;
}
template <bool Mutable, class T, class Total>
constexpr abi::Parameter describe(Accumulator<T, Total>*) {
  abi::Parameter parameter = describe_element<T>(abi::Role::accumulator);
  parameter.state_size = sizeof(Total);
  return parameter;
}

template <bool Mutable, class T>
constexpr abi::Parameter describe(Row<T>*) {
  return describe_element<Bare<T>>(same<T, Bare<T>> ? abi::Role::row : abi::Role::constant_row);
}
template <bool Mutable, class T, int N>
constexpr abi::Parameter describe(Whole<T, N>*) {
  return describe_element<Bare<T>>(abi::Role::whole, N);
}
template <bool Mutable, class T, int N, class Op>
constexpr abi::Parameter describe(Scatter<T, N, Op>*) {
  using Cell = typename Scatter<T, N, Op>::Cell;
  abi::Parameter parameter = describe_element<T>(abi::Role::scatter, N);
  parameter.state_size = sizeof(Cell);
  parameter.surveys = Cell::surveys;
  parameter.is_ordered = same<Op, Assign>;
  return parameter;
}
template <bool Mutable>
constexpr abi::Parameter describe(Random*) {
  return describe_element<unsigned long>(abi::Role::random);
}
template <bool Mutable, int N>
constexpr abi::Parameter describe(Group<N>*) {
  return describe_element<long>(abi::Role::group, N);
}
template <bool Mutable, class T>
constexpr abi::Parameter describe(Shared<T>*) {
  return describe_element<T>(abi::Role::shared);
}

template <class Result, class... P>
constexpr abi::Signature signature_of(Result (*)(P...)) {
  static_assert(same<Result, void>, "a kernel returns void: it writes through T& or Out<T>");
  abi::Signature signature{abi::signature_mark};
  const auto note = [&](const abi::Parameter& parameter) {
    if (signature.count < abi::max_parameters) signature.parameters[signature.count] = parameter;
    ++signature.count;
  };
  (note(describe<same<P, Bare<P>&>>(static_cast<Bare<P>*>(nullptr))), ...);
  return signature;
}

template <class Result, class... P>
List<P...> parameters_of(Result (*)(P...));

template <int I, class... P>
At<I, Bare<P>...> parameter_at(List<P...>);

// The bare type of a kernel's parameter.
template <auto Kernel, int I>
using ParameterOf = decltype(parameter_at<I>(parameters_of(Kernel)));

}  // namespace gridloom
