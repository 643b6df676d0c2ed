// A user's say in how launches are fused. None of it changes a result.
#pragma once

namespace gridloomd {

inline constexpr int max_fused_launches = 32;

struct Tuning {
  enum class Fusion {
    automatic,  // where the model predicts a gain, and the work is worth a compile
    off,
    eager,  // wherever it is possible
  };

  Fusion fusion = Fusion::automatic;
  // 0 leaves each of these to the model.
  int depth = 0;  // steps of a loop per pass, or launches outside one
  int thread_rows = 0, thread_columns = 0, warps = 0;  // of a GPU's tile

  bool rebalance = false;  // arrays follow the workers' measured speeds

  bool is_eager() const { return fusion == Fusion::eager || depth > 0; }
};

}  // namespace gridloomd
