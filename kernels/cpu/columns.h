// Adds up each column of a table of terms, in loops that run along the rows.
#pragma once

#include "kernels/api/accumulators.h"

namespace gridloom {

template <class TermAt>
struct Table {
  int rows, columns;
  TermAt term;  // of a row and a column

  // Calls visit(column, term), for several rows at a time so that a column's state stays in
  // registers.
  template <int Most = 8>
  GRIDLOOM_INLINE void each_term(auto visit) const {
    int row = 0;
    const auto take = [&]<int Rows>(Number<Rows>) GRIDLOOM_INLINED {
      for (; row + Rows <= rows; row += Rows) {
        asm volatile("");  // or g++ would take more rows together
#pragma GCC ivdep
        for (Int column = 0; column < columns; ++column) {
          GRIDLOOM_UNROLL
          for (int i = 0; i < Rows; ++i) visit(column, term(row + i, column));
        }
      }
    };
    take(Number<Most>{});
    if constexpr (Most > 1) take(Number<1>{});
  }

  GRIDLOOM_INLINE auto mapped(auto function) const {
    const auto mapped_term = [this, function](int row, Int column)
                                 GRIDLOOM_INLINED { return function(term(row, column)); };
    return Table<decltype(mapped_term)>{rows, columns, mapped_term};
  }

  GRIDLOOM_INLINE void add_column(int column, auto& total) const {
    for (int row = 0; row < rows; ++row) add_one(total, term(row, column));
  }

  // To a Total each. There are at most `Width` columns.
  template <int Width, class Total>
  GRIDLOOM_INLINE void add_to(Total* __restrict totals) const {
    const auto total_of = [totals](int column) -> Total& { return totals[column]; };
    if constexpr (requires { Total::template add_columns<Width>(total_of, *this); }) {
      Total::template add_columns<Width>(total_of, *this);
    } else {
      // g++ does not vectorise a longer chain of minima.
      each_term<1>([&](Int column, auto x) GRIDLOOM_INLINED { add_one(totals[column], x); });
    }
  }

 private:
  template <class T>
  static GRIDLOOM_INLINE void add_one(auto& total, T x) {
    T one[] = {x};
    total.add(one);
  }
};

}  // namespace gridloom
