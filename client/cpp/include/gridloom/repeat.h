// Loops that run on the service.
#pragma once

#include <gridloom/array.h>

#include <array>
#include <functional>
#include <tuple>
#include <utility>

namespace gridloom {
namespace detail {

using State = std::vector<Array>;

// `body` returns the next state, or none if it works in place. `until` may be empty.
State record_loop(std::int64_t count, const State& initial,
                  const std::function<State(const State&)>& body,
                  const std::function<Array(const State&)>& until);

// The state is the elements I... of the tuple `rest`. One more, if there is one, is the condition.
template <class Body, class Rest, std::size_t... I>
auto repeat(std::int64_t count, Body& body, const Rest& rest, std::index_sequence<I...>) {
  const auto next = [&]([[maybe_unused]] const State& state) -> State {
    using Result = decltype(body(state[I]...));
    if constexpr (std::is_void_v<Result>) {
      body(state[I]...);
      return {};
    } else if constexpr (std::convertible_to<Result, Array>) {
      return {body(state[I]...)};
    } else {
      return std::apply([](const auto&... x) { return State{x...}; }, body(state[I]...));
    }
  };
  std::function<Array(const State&)> until;
  if constexpr (std::tuple_size_v<Rest> != sizeof...(I)) {
    until = [&]([[maybe_unused]] const State& state) {
      return std::get<sizeof...(I)>(rest)(state[I]...);
    };
  }
  const State last = record_loop(count, {std::get<I>(rest)...}, next, until);
  if constexpr (sizeof...(I) == 1) {
    return last[0];
  } else if constexpr (sizeof...(I) > 1) {
    return std::array{last[I]...};
  }
}

}  // namespace detail

// repeat(count, body, state...) or repeat(count, body, state..., until).
//
// Records `body(state...)` once, and queues a loop of `count` steps. The body updates in place and
// returns nothing, or returns the next state: an Array, or a tuple of them. `until(state...)` gives
// a 0-d bool array that is tested before each step. Returns the final state: nothing, an Array, or
// a std::array of them. Other threads' calls on the connection wait while the body is recorded.
template <class Body, class... Rest>
auto repeat(std::int64_t count, Body&& body, Rest&&... rest) {
  constexpr std::size_t arrays = (0 + ... + std::convertible_to<Rest, Array>);
  static_assert(sizeof...(Rest) <= arrays + 1, "the state is arrays, and only `until` may follow");
  return detail::repeat(count, body, std::tie(rest...), std::make_index_sequence<arrays>());
}

// In a body: the number of the innermost loop's step, from 0, as a 0-d int64 array.
Array step();

}  // namespace gridloom
