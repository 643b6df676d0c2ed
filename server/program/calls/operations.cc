#include "server/program/calls/operations.h"

#include <fmt/format.h>

#include "server/core/error.h"

namespace gridloomd {
namespace {

using abi::Scalar;

enum class Rule {
  same,      // the result has the operands' common type
  counting,  // likewise, but bools count as int8
  rounding,  // likewise, but integers stay as they are
  floating,  // integers become the least floating-point type that holds them
  dividing,  // integers become float64
  real,      // of a complex number, the result is real
  test,      // the result is bool
  logical,   // and so are the operands
  choosing,  // the first operand is bool
};

struct Function {
  std::string_view name;
  int operands;
  std::string_view kinds;  // of the common type, in NumPy's letters
  Rule rule;
  std::string_view code;  // if empty, it is a heavy function of this name in kernels/elementwise
};

using enum Rule;
constexpr std::string_view any = "biufc", reals = "biuf", bits = "biu", no_bool = "iufc";

constexpr Function functions[] = {
    {"add", 2, any, same, "{0} + {1}"},
    {"subtract", 2, no_bool, same, "{0} - {1}"},
    {"multiply", 2, any, same, "{0} * {1}"},
    {"divide", 2, any, dividing, "{0} / {1}"},
    {"floor_divide", 2, reals, counting, "each::divided({0}, {1}).quotient"},
    {"remainder", 2, reals, counting, "each::divided({0}, {1}).remainder"},
    {"pow", 2, any, counting},
    {"positive", 1, no_bool, same, "{0}"},
    {"negative", 1, no_bool, same, "-{0}"},
    {"square", 1, any, counting, "{0} * {0}"},
    {"reciprocal", 1, any, floating, "decltype({0})(1) / {0}"},
    {"abs", 1, any, real, "each::abs({0})"},
    {"sign", 1, no_bool, same, "each::sign({0})"},
    {"copysign", 2, reals, floating, "copysign({0}, {1})"},
    {"nextafter", 2, reals, floating, "nextafter({0}, {1})"},
    {"maximum", 2, reals, same, "each::where(({0} > {1}) | is_nan({0}), {0}, {1})"},
    {"minimum", 2, reals, same, "each::where(({0} < {1}) | is_nan({0}), {0}, {1})"},
    {"fmax", 2, reals, same, "each::where(({0} > {1}) | is_nan({1}), {0}, {1})"},
    {"fmin", 2, reals, same, "each::where(({0} < {1}) | is_nan({1}), {0}, {1})"},
    {"where", 3, any, choosing, "each::where({0}, {1}, {2})"},

    {"floor", 1, reals, rounding, "floor({0})"},
    {"ceil", 1, reals, rounding, "ceil({0})"},
    {"trunc", 1, reals, rounding, "trunc({0})"},
    {"round", 1, any, rounding, "each::round({0})"},
    {"real", 1, any, real, "each::real({0})"},
    {"imag", 1, any, real, "each::imag({0})"},
    {"conj", 1, any, same, "each::conj({0})"},

    {"equal", 2, any, test, "{0} == {1}"},
    {"not_equal", 2, any, test, "{0} != {1}"},
    {"less", 2, reals, test, "{0} < {1}"},
    {"less_equal", 2, reals, test, "{0} <= {1}"},
    {"greater", 2, reals, test, "{0} > {1}"},
    {"greater_equal", 2, reals, test, "{0} >= {1}"},
    {"isnan", 1, any, test, "is_nan({0})"},
    {"isinf", 1, any, test, "each::isinf({0})"},
    {"isfinite", 1, any, test, "!(is_nan({0}) | each::isinf({0}))"},
    {"signbit", 1, reals, test, "each::signbit({0})"},

    {"logical_and", 2, any, logical, "{0} & {1}"},
    {"logical_or", 2, any, logical, "{0} | {1}"},
    {"logical_xor", 2, any, logical, "{0} ^ {1}"},
    {"logical_not", 1, any, logical, "!{0}"},
    {"bitwise_and", 2, bits, same, "{0} & {1}"},
    {"bitwise_or", 2, bits, same, "{0} | {1}"},
    {"bitwise_xor", 2, bits, same, "{0} ^ {1}"},
    {"bitwise_invert", 1, bits, same, "{0} ^ decltype({0})(-1)"},
    {"bitwise_left_shift", 2, bits, counting, "each::shifted_left({0}, {1})"},
    {"bitwise_right_shift", 2, bits, counting, "each::shifted_right({0}, {1})"},

    {"sqrt", 1, any, floating},
    {"cbrt", 1, reals, floating},
    {"hypot", 2, reals, floating},
    {"exp", 1, any, floating},
    {"exp2", 1, reals, floating},
    {"expm1", 1, any, floating},
    {"log", 1, any, floating},
    {"log1p", 1, any, floating},
    {"log2", 1, any, floating},
    {"log10", 1, any, floating},
    {"logaddexp", 2, reals, floating},
    {"erf", 1, reals, floating},
    {"erfc", 1, reals, floating},
    {"sin", 1, any, floating},
    {"cos", 1, any, floating},
    {"tan", 1, any, floating},
    {"asin", 1, any, floating},
    {"acos", 1, any, floating},
    {"atan", 1, any, floating},
    {"atan2", 2, reals, floating},
    {"sinh", 1, any, floating},
    {"cosh", 1, any, floating},
    {"tanh", 1, any, floating},
    {"asinh", 1, any, floating},
    {"acosh", 1, any, floating},
    {"atanh", 1, any, floating},
};

const Function* find(std::string_view name) {
  const Function* found = std::find_if(std::begin(functions), std::end(functions),
                                       [&](const Function& each) { return each.name == name; });
  return found == std::end(functions) ? nullptr : found;
}

char kind_of(Scalar type) { return traits(type).kind; }

// bool, integer, real or complex.
int level_of(Scalar type) {
  return int(std::string_view("bifc").find(kind_of(type) == 'u' ? 'i' : kind_of(type)));
}

Scalar natural_type(const Number& number) {
  constexpr std::array types{Scalar::boolean, Scalar::int64, Scalar::uint64, Scalar::float64,
                             Scalar::complex128};
  return types[number.index()];
}

// NumPy's safe casts, by which float64 holds any integer.
bool holds(Scalar wide, Scalar narrow) {
  const int gap = level_of(wide) - level_of(narrow);
  const auto part = [](Scalar type) { return traits(type).size / (kind_of(type) == 'c' ? 2 : 1); };
  if (gap < 0 || narrow == Scalar::boolean) return gap >= 0;
  if (kind_of(wide) == kind_of(narrow) || level_of(narrow) > 1) return part(wide) >= part(narrow);
  return kind_of(wide) != 'u' && (part(wide) > part(narrow) || (gap > 0 && part(wide) == 8));
}

Scalar common_type(std::span<const Typed> operands) {
  std::optional<Scalar> firm, weak;
  for (const Typed& operand : operands) {
    std::optional<Scalar>& found = operand.type ? firm : weak;
    const Scalar own = operand.type ? *operand.type : natural_type(*operand.number);
    found = promoted(found.value_or(own), own);
  }
  if (!firm || !weak) return firm ? *firm : *weak;
  if (level_of(*weak) <= level_of(*firm)) return *firm;
  return *firm == Scalar::float32 ? Scalar::complex64 : *weak;
}

// Integers compare by their values, even if no type holds both.
void compare_exactly(std::span<const Typed> operands, Operation& operation) {
  std::vector<Scalar> own;
  bool fits = level_of(operation.operands[0]) <= 1;
  for (const Typed& operand : operands) {
    own.push_back(operand.type ? *operand.type : natural_type(*operand.number));
    if (level_of(own.back()) > 1) return;
    fits &= !operand.number || convert(*operand.number, operation.operands[0]);
  }
  if (fits) return;
  operation.operands = own;
  operation.code = fmt::format(fmt::runtime(operation.code), "__int128({0})", "__int128({1})");
}

// As in NumPy, the commonest powers are exact, and quick.
void simplify_power(const Typed& power, Operation& operation) {
  const std::optional<ScalarWords> words =
      power.number ? convert(*power.number, Scalar::float64) : std::nullopt;
  if (!words) return;
  const auto value = std::bit_cast<double>((*words)[0]);
  const bool is_whole = level_of(operation.result) <= 1;
  if (is_whole && value < 0)
    refuse(ErrorKind::type, "integers have no negative powers; convert them with astype");
  const char* code = value == 2    ? "{0} * {0}"
                     : value == 1  ? "{0}"
                     : value == -1 ? "decltype({0})(1) / {0}"
                     : value == .5 ? "each::sqrt({0})"
                                   : nullptr;
  if (code != nullptr) operation = {code, {operation.result}, operation.result};
}

}  // namespace

bool is_elementwise(std::string_view function) { return find(function) != nullptr; }

std::vector<std::string_view> elementwise_functions() {
  std::vector<std::string_view> names;
  for (const Function& function : functions) names.push_back(function.name);
  return names;
}

Scalar promoted(Scalar a, Scalar b) {
  using enum Scalar;
  for (const Scalar type : {boolean, uint8, int8, uint16, int16, uint32, int32, uint64, int64,
                            float32, float64, complex64}) {
    if (holds(type, a) && holds(type, b)) return type;
  }
  return complex128;
}

bool is_same_kind(Scalar from, Scalar to) {
  constexpr std::string_view order = "buifc";
  return order.find(kind_of(from)) <= order.find(kind_of(to));
}

Operation conversion(Scalar from, Scalar to) {
  if (kind_of(from) == 'c' && kind_of(to) != 'c' && to != Scalar::boolean) {
    refuse(ErrorKind::type, "{} does not convert to {}; take its real part, or its abs",
           traits(from).name, traits(to).name);
  }
  return {fmt::format("cast<{}>({{0}})", traits(to).cpp_name), {from}, to};
}

Operation operation_for(std::string_view name, std::span<const Typed> operands) {
  const auto& [own_name, count, kinds, rule, code] = *find(name);
  if (std::ssize(operands) != count) {
    refuse(ErrorKind::type, "{} takes {} argument{}, but got {}", name, count,
           count == 1 ? "" : "s", operands.size());
  }
  Scalar type = common_type(operands.subspan(rule == choosing ? 1 : 0));
  if (!kinds.contains(kind_of(type)))
    refuse(ErrorKind::type, "{} does not take {}", name, traits(type).name);

  if (rule == counting && type == Scalar::boolean) type = Scalar::int8;
  if (rule == floating) type = promoted(type, Scalar::float32);
  if (rule == dividing && level_of(type) <= 1) type = Scalar::float64;
  if (rule == logical) type = Scalar::boolean;
  Operation operation{std::string(code), std::vector(count, type), type, code.empty()};
  if (code.empty())
    operation.code = fmt::format("each::{}({})", name, count == 1 ? "{0}" : "{0}, {1}");
  if (rule == rounding && level_of(type) <= 1) operation.code = "{0}";
  if (rule == choosing) operation.operands[0] = Scalar::boolean;
  if (rule == test) operation.result = Scalar::boolean;
  if (rule == real && kind_of(type) == 'c')
    operation.result = type == Scalar::complex64 ? Scalar::float32 : Scalar::float64;
  if (rule == test && count == 2) compare_exactly(operands, operation);
  if (name == "pow") simplify_power(operands[1], operation);
  return operation;
}

}  // namespace gridloomd
