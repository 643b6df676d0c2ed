// Adds each column of a table of terms to a Total of its own, in loops that run along the rows.
#pragma once

#include "kernels/api/accumulators.h"

namespace gridloom {

// There are at most `Width` columns. announce(row) comes before each row, so that the next can be
// fetched.
template <int Width, class Total>
GRIDLOOM_INLINE void add_columns(Total* __restrict totals, int columns, int rows, auto term,
                                 auto announce) {
  if constexpr (requires {
                  Total::template add_columns<Width>(totals, columns, rows, term, announce);
                }) {
    Total::template add_columns<Width>(totals, columns, rows, term, announce);
  } else {
    for (int row = 0; row < rows; ++row) {
      announce(row);
      for (int column = 0; column < columns; ++column) {
        decltype(term(0, 0)) one[] = {term(row, column)};
        totals[column].add(one);
      }
    }
  }
}

}  // namespace gridloom
