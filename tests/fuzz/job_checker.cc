// Any message is planned, for several workers, or else refused.
//
// Inputs are Jobs in protobuf's binary form. They get the kernels of the seeds in place of
// their own, which would only fuzz the compiler.
#include <google/protobuf/stubs/logging.h>

#include <random>

#include "job_file.h"
#include "server/core/file.h"
#include "server/jobs/rehearsal.h"

using namespace gridloomd;
namespace pb = google::protobuf;

extern "C" std::size_t LLVMFuzzerMutate(char* bytes, std::size_t size, std::size_t most);

namespace {

struct Bench {
  World world;
  Daemon daemon{
      world, {.wishes = {DeviceKind::cpu}, .cache_directory = std::filesystem::absolute("cache")}};
  Cluster cluster{daemon, 1, "store"};
  v1::Job sources;
};
Bench* bench = nullptr;

void collect(pb::Message& message, std::vector<pb::Message*>& all) {
  all.push_back(&message);
  const pb::Reflection& reflection = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) collect(*reflection.MutableMessage(&message, field), all);
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i)
      collect(*reflection.MutableRepeatedMessage(&message, field, i), all);
  }
}

std::vector<pb::Message*> parts_of(v1::Job& job) {
  std::vector<pb::Message*> all;
  collect(job, all);
  return all;
}

void set_an_integer(pb::Message& message, std::minstd_rand& random) {
  constexpr std::array<Int, 12> edges{
      0, 1, -1, 2, 3, 7, 64, 1 << 20, Int{1} << 31, Int{1} << 56, INT64_MAX, INT64_MIN};
  const pb::Descriptor& type = *message.GetDescriptor();
  if (type.field_count() == 0) return;
  const pb::FieldDescriptor* field = type.field(int(random() % type.field_count()));
  if (field->cpp_type() != pb::FieldDescriptor::CPPTYPE_INT64) return;
  const pb::Reflection& reflection = *message.GetReflection();
  const Int value = edges[random() % edges.size()];
  if (!field->is_repeated()) return reflection.SetInt64(&message, field, value);
  const int size = reflection.FieldSize(message, field), at = int(random() % (size + 1));
  at == size ? reflection.AddInt64(&message, field, value)
             : reflection.SetRepeatedInt64(&message, field, at, value);
}

}  // namespace

// Turns the job files in seeds/ into the first inputs in corpus/.
extern "C" int LLVMFuzzerInitialize(int*, char***) {
  pb::SetLogHandler(nullptr);
  bench = new Bench;
  for (const auto& seed : std::filesystem::directory_iterator("seeds")) {
    v1::Job job = gridloom::cli::read_job_file(seed), steps;
    steps.mutable_steps()->Swap(job.mutable_steps());
    bench->sources.MergeFrom(job);
    write_file("corpus" / seed.path().stem(), steps.SerializeAsString());
  }
  return 0;
}

// Changes one of the job's messages, so that the lengths around it stay right.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* bytes, std::size_t size, std::size_t most,
                                               unsigned seed) {
  v1::Job job;
  if (!job.ParseFromArray(bytes, int(size))) return LLVMFuzzerMutate(bytes, size, most);
  std::minstd_rand random(seed);
  const std::vector<pb::Message*> parts = parts_of(job);
  pb::Message& part = *parts[random() % parts.size()];
  const pb::Message& other = *parts[random() % parts.size()];
  std::string own =
      (other.GetDescriptor() == part.GetDescriptor() ? other : part).SerializeAsString();
  if (random() % 2 == 0) {
    set_an_integer(part, random);
  } else {
    const std::size_t used = own.size();
    own.resize(used + 16);
    own.resize(LLVMFuzzerMutate(own.data(), used, own.size()));
    if (!part.ParseFromString(own)) return size;
  }
  const std::string changed = job.SerializeAsString();
  return changed.size() > most ? size : changed.copy(bytes, most);
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  v1::ExplainRequest request;
  v1::Job& job = *request.mutable_job();
  if (!job.ParseFromArray(bytes, int(size))) return 0;
  *job.mutable_kernels() = bench->sources.kernels();
  *job.mutable_functions() = bench->sources.functions();
  for (pb::Message* part : parts_of(job)) {
    auto* step = pb::DynamicCastToGenerated<v1::Step>(part);
    if (step != nullptr && (step->has_kernel() || step->has_function())) return 0;
    if (auto* file = pb::DynamicCastToGenerated<v1::File>(part))
      file->set_path(std::filesystem::absolute("rehearsed.npy"));
  }
  request.set_workers(int(1 + size % 7));
  explain(bench->cluster, request);
  return 0;
}
