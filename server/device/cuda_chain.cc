#include "server/device/cuda_pass.h"
#include "server/plan/stream_schedule.h"

namespace gridloomd {
namespace {

class CudaChain : public CudaPass {
 public:
  CudaChain(const std::filesystem::path& binary, const std::string& entry, const Form& form,
            const CudaHost& host, const StreamSchedule& schedule)
      : CudaPass(binary, entry, form, host, schedule.threads(), schedule.shared_bytes, true),
        chain_(*form.chain),
        schedule_(schedule) {}

  int run(Arguments& arguments) override {
    const StreamTiles tiles = cut_tiles(schedule_, chain_, arguments.box(chain_.axes()),
                                        arguments.extent(chain_.axes()), resident_blocks());
    arguments.header().tile_count = tiles.blocks;
    for (int axis = 0; axis < abi::stream_axes; ++axis) {
      abi::Tiling& tiling = arguments.header().tiling[axis] = tiles.tiling[axis];
      const int source = schedule_.shape.along[axis];
      if (source < 0) continue;
      tiling.calm = {abi::max_probed_radius, tiling.extent - abi::max_probed_radius};
      for (const abi::StageShape& stage : schedule_.stages) {
        const abi::Word* const place = arguments.words() + stage.place_word + source;
        tiling.calm.low = std::max(tiling.calm.low, int(place[abi::place_low * chain_.axes()]));
        tiling.calm.high = std::min(tiling.calm.high, int(place[abi::place_high * chain_.axes()]));
      }
    }

    return launch(arguments);
  }

 private:
  Chain chain_;
  StreamSchedule schedule_;
};

}  // namespace

std::unique_ptr<Module> load_cuda_chain(const std::filesystem::path& binary,
                                        const std::string& entry, const Form& form,
                                        const CudaHost& host) {
  return std::make_unique<CudaChain>(binary, entry, form, host, schedule_stream(form));
}

}  // namespace gridloomd
