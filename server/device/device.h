// The seam to a CPU or a GPU.
//
// One thread at a time uses a device, after make_current(). Work is queued and runs in order, so
// memory may be given to new work as soon as the last work that uses it is queued.
#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "kernels/static/copy_boxes.h"
#include "kernels/static/radix_sort.h"
#include "server/device/blas.h"
#include "server/plan/form.h"

namespace gridloomd {

// An abi::Arguments of any length.
class Arguments {
 public:
  explicit Arguments(int words) : data_(header_words + std::max(words, 1)) {}

  abi::Header& header() { return *reinterpret_cast<abi::Header*>(data_.data()); }
  abi::Word* words() { return data_.data() + header_words; }

  std::span<const std::byte> bytes() const { return std::as_bytes(std::span(data_)); }
  Dims extent(int axes) { return Dims::copied(header().extent, axes); }
  // The points to visit, if they have no steps.
  Box box(int axes) {
    return Box::of(Dims::copied(header().count, axes)).shifted(Dims::copied(header().first, axes));
  }

 private:
  static constexpr int header_words = sizeof(abi::Header) / sizeof(abi::Word);
  std::vector<abi::Word> data_;
};

// A compiled pass. It must not outlive its device.
class Module {
 public:
  virtual ~Module() = default;

  // Visits the header's box, which is not empty, and returns how many partial results it leaves.
  // With none, it has made the header's fold too.
  virtual int run(Arguments& arguments) = 0;
  // For a pass whose threads or blocks keep something of their own: how many there may be.
  virtual int max_partials() const { return 0; }
  virtual void fold(Arguments&) {}
};

enum class Memory {
  device,
  host,  // which the device can reach too, and copy quickly
};

struct DeviceInfo {
  DeviceKind kind;
  std::string name;
  Int memory;        // in bytes, free at the start
  int cores;         // threads, or multiprocessors
  Int cache_bytes;   // of each
  int shared_bytes;  // of each
};

// Times stretches of a device's work, as the device comes to them.
class Stopwatch {
 public:
  virtual ~Stopwatch() = default;
  virtual void start() = 0;
  virtual void stop() = 0;
  // Of the stretches that have ended since the last call.
  virtual double take_seconds() = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual void make_current() {}
  // What libraries queue their work on. Ask each time, which puts that work in order.
  virtual CUstream_st* stream() { return nullptr; }
  // What follows is a step of a loop, and so is likely to come again.
  virtual void begin_step() {}
  virtual std::unique_ptr<Stopwatch> make_stopwatch() = 0;

  // Aligned to 64 bytes, or null if there is no room.
  virtual char* allocate(Memory memory, Int bytes) = 0;
  virtual void release(Memory memory, char* address, Int bytes) = 0;

  virtual void zero(char* address, Int bytes) = 0;
  virtual void copy(std::span<const BoxCopy> copies) = 0;
  // Between any host memory and the device's, either way. Returns when it is done.
  virtual void transfer(char* to, const char* from, Int bytes) = 0;
  virtual void synchronize() = 0;

  // Returns false if it has no library for the job.
  virtual bool sort(const SortJob& job, const TakeScratch& scratch) = 0;
  // The first call loads the library, and throws if it cannot.
  virtual const Multiply& matmul() = 0;

  virtual std::unique_ptr<Module> load(const std::filesystem::path& binary,
                                       const std::string& entry, const Form& form) = 0;
};

std::unique_ptr<Device> make_cpu_device(int threads);

}  // namespace gridloomd
