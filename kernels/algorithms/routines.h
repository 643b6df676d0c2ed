// All the routines. Each is a type with run(header, words), which a GPU's threads or a CPU's tasks
// call.
#pragma once

#include "kernels/algorithms/reduce.h"
#include "kernels/algorithms/scan.h"
#include "kernels/algorithms/select.h"
#include "kernels/algorithms/sort.h"
#include "kernels/pass/window.h"  // a user's source may hold stencils too

namespace gridloom::builtin {

// Takes the updates that a Scatter has posted into their owner's cells.
template <class S>
struct Absorbing {
  static GRIDLOOM_INLINE void run(const abi::Header& header, const Word* words) {
    using T = typename S::Element;
    const auto& job = *reinterpret_cast<const abi::Absorb*>(words);
    if (header.phase == abi::Absorb::survey && !S::Cell::surveys) return;
    const Sharing sharing = header.parts == 1 ? Sharing::alone : Sharing::all;
    for_share(header, job.count, [&](Int i) {
      const auto& update = reinterpret_cast<const Posted<T, S::axes>*>(job.updates)[i];
      auto& cell = at<typename S::Cell>(
          job.cells + dot(update.place, from_bytes<Position<S::axes>>(job.strides)));
      const T x = from_bytes<T>(update.value);
      header.phase == abi::Absorb::survey ? cell.survey(x, update.order, sharing)
                                          : cell.add(x, update.order, sharing);
    });
  }
};

// That a GPU's multiprocessor must have the registers for, or 0 to leave it to the compiler.
template <class Routine>
inline constexpr int least_blocks = 0;
template <class Input, class T, class Op>
inline constexpr int least_blocks<Scanning<Input, T, Op>> = sizeof(T) <= 8 ? 4 : 0;

}  // namespace gridloom::builtin

// NOLINTBEGIN(bugprone-macro-parentheses)
#ifdef __CUDACC_RTC__
#define GRIDLOOM_ROUTINE_ENTRY(name, Routine)                                                      \
  GRIDLOOM_EXPORT void __launch_bounds__(gridloom::abi::threads_per_block,                         \
                                         gridloom::builtin::least_blocks<Routine>)                 \
      name(const __grid_constant__ gridloom::abi::Arguments<gridloom::abi::routine_words> given) { \
    gridloom::enter(given.header);                                                                 \
    Routine::run(given.header, given.words);                                                       \
  }
#else
#define GRIDLOOM_ROUTINE_ENTRY(name, Routine)                                \
  GRIDLOOM_EXPORT __attribute__((flatten)) void name(                        \
      const gridloom::abi::Arguments<gridloom::abi::routine_words>* given) { \
    gridloom::enter(given->header);                                          \
    const auto arguments = *given;                                           \
    Routine::run(arguments.header, arguments.words);                         \
  }
#endif
// NOLINTEND(bugprone-macro-parentheses)
