// Adds each column of a table of terms to a Total of its own, in loops that run along the rows.
#pragma once

#include "kernels/api/accumulators.h"

namespace gridloom {

// There are at most `Width` columns, and 32 rows.
template <int Width, class Total>
GRIDLOOM_INLINE void add_columns(Total* __restrict totals, int columns, int rows, auto term) {
  if constexpr (requires { Total::template add_columns<Width>(totals, columns, rows, term); }) {
    Total::template add_columns<Width>(totals, columns, rows, term);
  } else {
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        decltype(term(0, 0)) one[] = {term(row, column)};
        totals[column].add(one);
      }
    }
  }
}

}  // namespace gridloom
