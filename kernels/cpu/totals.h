// Merges the partial results of a CPU's threads, always in the same order.
#pragma once

#include "kernels/pass/pass.h"

namespace gridloom {

template <class Pass>
void fold(const typename Pass::Arguments& arguments) {
  const abi::Header& header = arguments.header;
  enter(header);
  Pass::each_accumulator([&]<int I, class F>(Number<I>, F) {
    typename F::Total total{};
    for (int i = 0; i < header.partial_count; ++i) {
      total.merge(F::within(header.partials + Int{i} * Pass::partial_size));
    }
    F::deliver(total, header, arguments.words);
  });
}

}  // namespace gridloom
