#include <mutex>

#include "server/device/cpu_library.h"
#include "server/device/cpu_module.h"

namespace gridloomd {
namespace {

class CpuRoutine : public Module {
 public:
  CpuRoutine(const std::filesystem::path& binary, const std::string& entry, ThreadTeam& team)
      : library_(binary), run_(library_.entry(entry)), team_(team) {}

  int run(Arguments& arguments) override {
    abi::Header& header = arguments.header();
    header.parts = std::min<int>(team_.size(), int(header.tile_count));
    std::mutex mutex;
    team_.run(header.parts, [&](int part) {
      Arguments own = arguments;
      abi::Fault fault{};
      own.header().part = part;
      CpuLibrary::call(run_, own.header(), fault);
      const std::lock_guard lock(mutex);
      if (header.fault->kind == abi::FaultKind::none) *header.fault = fault;
    });
    return 0;
  }

 private:
  CpuLibrary library_;
  CpuLibrary::Entry run_;
  ThreadTeam& team_;
};

}  // namespace

std::unique_ptr<Module> load_cpu_routine(const std::filesystem::path& binary,
                                         const std::string& entry, ThreadTeam& team) {
  return std::make_unique<CpuRoutine>(binary, entry, team);
}

}  // namespace gridloomd
