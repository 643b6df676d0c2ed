// Reduces each line of a box, by a rule from operators.h.
#pragma once

#include "kernels/algorithms/tasks.h"
#ifdef __CUDACC_RTC__
#include "kernels/cuda/totals.h"
#else
#include "kernels/cpu/columns.h"
#endif

namespace gridloom::builtin {

template <class Rule>
struct Reducing {
  using Input = typename Rule::Input;
  using Term = typename Rule::Term;
  using Total = typename Rule::Total;

  static GRIDLOOM_INLINE void run(const abi::Header& header, const Word* words) {
    const auto& job = *reinterpret_cast<const abi::Reduce*>(words);
    const bool merges = header.phase == abi::Reduce::partial_results;
    const Int lines = job.across.size(), bundles = merges ? lines : job.bundles() * job.parts;
#ifdef __CUDACC_RTC__
    // Whole warps, because their lanes merge.
    const int lanes = int(job.lanes);
    for_share(header, (bundles * lanes + 31) / 32 * 32, [&](Int thread) {
      const Int index = thread >> (31 - __clz(lanes));
      const int lane = int(thread) & (lanes - 1);
      const Bundle own(job, lesser(index, bundles - 1));
      Total total = merges ? merged(job, own.line, lane, lanes) : strided(job, own, lane, lanes);
      merge_lanes(total, lanes);
      if (lane == 0 && index < bundles) deliver(job, merges, own, 0, total);
    });
#else
    for_share(header, bundles, [&](Int index) {
      const Bundle own(job, index);
      if (merges || job.width == 1)
        return deliver(job, merges, own, 0, merges ? merged(job, own.line, 0, 1) : along(job, own));
      across(job, own);
    });
#endif
  }

  static GRIDLOOM_INLINE Term term(const abi::Reduce& job, Int offset, Int position) {
    return Rule::term(read_only(&at<const Input>(job.from + offset)), job.other + position);
  }

  static GRIDLOOM_INLINE Total merged(const abi::Reduce& job, Int line, int lane, int lanes) {
    Total total{};
    const Int lines = job.across.size();
    for (Int part = lane; part < job.parts; part += lanes)
      total.merge(reinterpret_cast<Total*>(job.partials)[part * lines + line]);
    return total;
  }

  static GRIDLOOM_INLINE void deliver(const abi::Reduce& job, bool is_merged, const Bundle& own,
                                      Int i, const Total& total) {
    const Word target = job.to + own.first.to + i * own.next.to;
    if (job.parts > 1 && !is_merged) {
      reinterpret_cast<Total*>(job.partials)[own.part * job.across.size() + own.line + i] = total;
    } else if (job.gives_totals) {
      at<Total>(target) = total;
    } else {
      at<typename Rule::Result>(target) = Rule::outcome(total.result());
    }
  }

  // Adds the first `count` of these terms, and at most N.
  template <int N>
  static GRIDLOOM_INLINE void add(Total& total, Int count, auto term_at) {
    Term terms[N];
#ifdef __CUDACC_RTC__
#pragma unroll
#endif
    for (int i = 0; i < N; ++i) terms[i] = i < count ? term_at(i) : Total::neutral();
    total.add(terms);
  }

#ifdef __CUDACC_RTC__
  static GRIDLOOM_INLINE Total strided(const abi::Reduce& job, const Bundle& own, int lane,
                                       int lanes) {
    constexpr int batch = sizeof(Input) <= 4 && sizeof(Term) <= 8 ? 16 : sizeof(Term) <= 16 ? 8 : 2;
    const abi::Walk::Offsets step = job.along.stride[0];
    Total total{};
    Int i = own.begin + lane;
    for (; job.along.axes == 1 && i + (batch - 1) * lanes < own.end; i += batch * lanes) {
      const Int first = own.first.from + i * step.from, gap = lanes * step.from;
      add<batch>(total, batch, [&](int n) { return term(job, first + n * gap, i + n * lanes); });
    }
    for (; i < own.end; i += 4 * lanes) {
      add<4>(total, (own.end - i + lanes - 1) >> (31 - __clz(lanes)), [&](int n) {
        return term(job, own.first.from + job.along.at(i + n * lanes).from, i + n * lanes);
      });
    }
    return total;
  }
#else
  // One line, a run of its innermost axis at a time.
  static GRIDLOOM_INLINE Total along(const abi::Reduce& job, const Bundle& own) {
    const Int run = job.along.count[job.along.axes - 1],
              step = job.along.stride[job.along.axes - 1].from;
    Total total{};
    for (Int i = own.begin; i < own.end;) {
      const Int end = job.along.axes == 1 ? own.end : lesser(own.end, i - i % run + run);
      Int offset = own.first.from + job.along.at(i).from;
      const auto take = [&]<int N>(Number<N>, Int count, Int stride) {
        const auto term_at = [&](int n) { return term(job, offset + n * stride, i + n); };
        int matters = 1;
        // Few batches hold a new extreme, and ruling that out is quick.
        if constexpr (N >= 32 && requires { Rule::may_change(total, term_at(0)); }) {
          matters = i == own.begin;
          for (int n = 0; n < N; ++n) matters |= Rule::may_change(total, term_at(n));
        }
        if (matters) add<N>(total, count, term_at);
        i += count;
        offset += count * step;
      };
      constexpr int batch = batch_for(sizeof(Input));
      while (step == sizeof(Input) && end - i >= batch) {
        prefetch(&at<char>(job.from + offset + read_ahead_bytes), batch * sizeof(Input));
        take(Number<batch>{}, batch, sizeof(Input));
      }
      while (step == sizeof(Input) && end - i >= 32) take(Number<32>{}, 32, sizeof(Input));
      while (end - i >= 64) take(Number<64>{}, 64, step);
      while (i < end) take(Number<8>{}, lesser<Int>(end - i, 8), step);
    }
    return total;
  }

  // Calls action(table) for some elements of the lines, from `first` on.
  static GRIDLOOM_INLINE void with_table(const abi::Reduce& job, const Bundle& own, Int first,
                                         int rows, auto action) {
    Int starts[most_rows];
    for (int row = 0; row < rows; ++row)
      starts[row] = own.first.from + job.along.at(first + row).from;
    const auto with_gap = [&](Int gap) GRIDLOOM_INLINED {
      action(Table{rows, int(own.width), [&](int row, Int column) GRIDLOOM_INLINED {
                     return term(job, starts[row] + column * gap, first + row);
                   }});
    };
    own.next.from == sizeof(Input) ? with_gap(sizeof(Input)) : with_gap(own.next.from);
  }

  // Many lines, a few of their elements at a time, so that memory is read in rows.
  static GRIDLOOM_INLINE void across(const abi::Reduce& job, const Bundle& own) {
    if constexpr (same<Total, ExactSum> || same<Total, BinnedSum>) {
      if (job.parts == 1 && !job.gives_totals && own.end > 0 && own.end <= abi::Reduce::short_line)
        return sum_short_lines(job, own);
    }
    Total totals[most_width];
    // A sum learns its scale from the first row, on its own.
    for (Int i = own.begin, count = 1; i < own.end;
         i += count, count = lesser<Int>(own.end - i, most_rows)) {
      with_table(job, own, i, int(count),
                 [&](const auto& table) { table.template add_to<most_width>(totals); });
    }
    for (Int i = 0; i < own.width; ++i) deliver(job, false, own, i, totals[i]);
  }

  // Rounding a Total would take longer than adding so few terms.
  static GRIDLOOM_INLINE void sum_short_lines(const abi::Reduce& job, const Bundle& own) {
    with_table(job, own, 0, int(own.end), [&](const auto& table) {
      Total::template sum_short_columns<most_width>(table, [&](int line, Term sum, bool is_right) {
        at<Term>(job.to + own.first.to + line * own.next.to) = sum;
        if (is_right) return;
        Total total;
        table.add_column(line, total);
        deliver(job, false, own, line, total);
      });
    });
  }

  static constexpr int most_rows = 512;
#endif
};

}  // namespace gridloom::builtin
