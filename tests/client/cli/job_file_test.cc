#include "job_file.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gridloom/errors.h>

#include "../cpp/scratch.h"

namespace {

namespace v1 = gridloom::v1;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class JobFile : public testing::Test {
 protected:
  v1::Job read(const std::string& yaml) {
    return gridloom::cli::read_job_file(scratch.write("job.yaml", yaml));
  }

  // `expected` is a Step in protobuf's text format.
  void expect_step(const std::string& yaml, const std::string& expected) {
    v1::Step wanted;
    ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(expected, &wanted));
    v1::Step step = read("steps:\n- " + yaml).steps(0);
    step.clear_origin();
    EXPECT_EQ(step.ShortDebugString(), wanted.ShortDebugString()) << yaml;
  }

  void expect_argument(const std::string& yaml, const std::string& expected) {
    expect_step("call: {args: [" + yaml + "]}", "call { args {" + expected + "} }");
  }

  // The message, less the job file's folder.
  std::string refusal(const std::string& yaml) {
    try {
      read(yaml);
    } catch (const gridloom::InvalidRequest& error) {
      return std::string(error.what()).substr(scratch.path().string().size() + 1);
    }
    return "accepted";
  }

  Scratch scratch;
};

TEST_F(JobFile, ReadsArgumentsInTheShortAndTheLongForm) {
  expect_argument("u", "array: 'u'");
  expect_argument("{array: '7'}", "array: '7'");
  expect_argument("true", "number { boolean: true }");
  expect_argument("[1, 0.5]", "record { fields { integer: 1 } fields { real: 0.5 } }");
  expect_argument("{array: u, mode: wrap}", "padded { array: 'u' mode: 'wrap' }");
  expect_argument("{array: u, mode: [edge, constant], value: -1}",
                  "padded { array: 'u' mode: ['edge', 'constant'] value { integer: -1 } }");
  expect_argument("{number: {complex: {real: 1, imag: 2e0}}}",
                  "number { complex { real: 1 imag: 2 } }");
}

TEST_F(JobFile, ReadsFootprints) {
  expect_argument("{array: a, index: at}", "footprint { array: 'a' index: 'at' }");
  expect_argument("{array: a, box: [3, :, 2:, 2:5, :0, {follows: 0, low: -1, scale: 2}]}",
                  "footprint { array: 'a' box { low: 3 high: 3 } box {} box { low: 2 } "
                  "box { low: 2 high: 4 } box { high: -1 } box { follows: 0 low: -1 scale: 2 } }");
}

TEST_F(JobFile, TellsAnEmptyListOfAxesFromNone) {
  expect_step("call: {axes: []}", "call { no_axes: true }");
  expect_step("call: {axes: 0}", "call { axes: 0 }");
  for (const std::string placement : {"replicated", "{split: []}"}) {
    expect_step("zeros: {placement: " + placement + "}",
                "zeros { placement { replicated: true } }");
  }
}

TEST_F(JobFile, ReadsNumbersAndNamesAsTheirAuthorsMeant) {
  for (const std::string name : {"y", "n", "no", "on", "inf", "e3", "_1"}) {
    expect_argument(name, "array: '" + name + "'");
  }
  expect_argument("1_000", "number { integer: 1000 }");
  expect_argument("-0x1F", "number { integer: -31 }");
  expect_argument("+.5E-1", "number { real: 0.05 }");
  expect_argument("-.inf", "number { real: -inf }");
  expect_argument("-9223372036854775808", "number { integer: -9223372036854775808 }");
  expect_argument("18446744073709551615", "number { large_integer: 18446744073709551615 }");
  expect_step("zeros: {shape: [1e6, 2_0, '3', 4.0]}", "zeros { shape: [1000000, 20, 3, 4] }");
  expect_step("zeros: {shape: 9007199254740993}", "zeros { shape: 9007199254740993 }");
}

TEST_F(JobFile, ReadsSubscriptsAsPythonDoes) {
  const std::pair<std::string, std::string> cases[] = {{"3", "at: 3"},
                                                       {"...", "ellipsis {}"},
                                                       {"1:-1", "slice { start: 1 stop: -1 }"},
                                                       {"10:30", "slice { start: 10 stop: 30 }"},
                                                       {"::2", "slice { step: 2 }"},
                                                       {"::-1", "slice { step: -1 }"},
                                                       {":-1", "slice { stop: -1 }"},
                                                       {"-2:", "slice { start: -2 }"},
                                                       {"0::", "slice { start: 0 }"},
                                                       {":", "slice {}"},
                                                       {"'1 : 5'", "slice { start: 1 stop: 5 }"},
                                                       {"{new_axis: {}}", "new_axis {}"}};
  for (const auto& [yaml, expected] : cases) {
    const std::string index = "index {" + expected + "}";
    expect_step(fmt::format("view: {{index: [{0}, {0}]}}", yaml),
                fmt::format("view {{ {0} {0} }}", index));
    expect_step("view:\n    index:\n    - " + yaml + "\n", "view {" + index + "}");
  }
  expect_step("launch: {over: {slices: [1:, :]}}",
              "launch { over { slices { start: 1 } slices {} } }");
}

TEST_F(JobFile, PlacesStepsKernelsAndPathsAlsoInAFileFromWindows) {
  scratch.write("f.cc", "\xEF\xBB\xBFvoid f() {}");
  const v1::Job job = read(
      "\xEF\xBB\xBFkernels:\r\n"
      "- {name: f, file: f.cc}\r\n"
      "- name: g\r\n"
      "  source: |\r\n"
      "    void g() {}\r\n"
      "- {name: h, source: 'void h() {}'}\r\n"
      "steps:\r\n"
      "- load: {array: u, path: data/u.npy}\r\n"
      "- loop:\r\n"
      "    count: 2\r\n"
      "    body:\r\n"
      "    - save: {array: u, path: /data/u.npy}\r\n");
  const std::string folder = scratch.path();
  EXPECT_EQ(job.kernels(0).source(), "void f() {}");
  EXPECT_EQ(job.kernels(0).file(), folder + "/f.cc");
  EXPECT_EQ(job.kernels(1).source(), "void g() {}\n");
  EXPECT_EQ(job.kernels(1).file(), folder + "/job.yaml");
  EXPECT_EQ(job.kernels(1).first_line(), 5);
  EXPECT_EQ(job.kernels(2).first_line(), 6);
  EXPECT_EQ(job.steps(0).load().path(), folder + "/data/u.npy");
  EXPECT_EQ(job.steps(1).loop().body(0).save().path(), "/data/u.npy");
  EXPECT_EQ(job.steps(1).loop().body(0).origin(), folder + "/job.yaml:12");
}

TEST_F(JobFile, TakesACarriageReturnAloneAsALineEnd) {
  const v1::Job job = read("steps:\r- read: u  # first\r- read: v\r");
  ASSERT_EQ(job.steps_size(), 2);
  EXPECT_EQ(job.steps(1).origin(), std::string(scratch.path()) + "/job.yaml:3");
}

TEST_F(JobFile, NamesTheLineAndCauseOfAMistake) {
  const std::pair<std::string, std::string> cases[] = {
      {"- launch: {kernal: f}", "unknown key 'kernal' in this Launch: the keys are kernel, args"},
      {"- sync: {}", "unknown key 'sync'"},
      {"- zeros: {shape: 1, shape: 2}", "'shape' is given twice"},
      {"- {read: a, free: a}", "both 'read' and 'free'"},
      {"- {origin: here}", "needs one of the keys kernel, zeros"},
      {"- read", "expected a mapping"},
      {"- read: [a, b]", "in 'read': expected one value, but found a list"},
      {"- read:\n\n- read: a", "'read' lacks a value"},
      {"- loop: {body: []}", "needs a 'count'"},
      {"- loop: {count: 2.5}", "'2.5' is not a whole number"},
      {"- loop: {count: 1e19}", "'1e19' is too large"},
      {"- loop: {count: 010}", "'010' has a leading zero"},
      {"- zeros: {shape: [1,024]}", "'024' has a leading zero"},
      {"- call: {args: [0.2f]}", "'0.2f' is not a number"},
      {"- call: {args: [18446744073709551616]}", "does not fit in 64 bits"},
      {"- view: {index: [1:2:3:4]}", "is not a slice"},
      {"- kernel: {name: f, fast_math: maybe}", "'maybe' is neither true nor false"},
      {"- kernel: {name: f}", "needs a 'file' or a 'source'"},
      {"- function: {name: f}", "'f' needs a 'file' or a 'source'"},
      {"- launch: {args: {array: a, box: -1:2}}", "'-1:2' is negative"},
      {"- launch: {args: {array: a, box: ':-1'}}", "':-1' is negative"},
      {"- launch: {args: {array: a, box: '::2'}}", "'::2' has a step"},
      {"- launch: {args: {array: a, box: i}}", "'i' is not an axis of a footprint"},
      {"- launch: {args: {array: a, follows: 0}}", "'box' or 'index' for a footprint"},
      {"- zeros: {placement: rows}", "split, weights, replicated"},
      {"- save: {array: a, path: a.npy, placement: replicated}", "only `load`"},
      {"- load: {array: a}", "needs a 'path'"},
      {"- read: caf\xE9", "UTF-8"},
      {"- read: {a]", "not valid YAML"},
      {"\t- read: a", "indented with a tab"},
      {"--- {steps: []}", "one YAML document"}};
  for (const auto& [yaml, cause] : cases) {
    EXPECT_THAT(refusal("steps:\n- read: a\n" + yaml + "\n"),
                AllOf(StartsWith("job.yaml:3: "), HasSubstr(cause)));
  }
  EXPECT_THAT(refusal("steps:\n- read:\u00A0a\n  origin: b"), HasSubstr("Line 2 has a no-break"));
  EXPECT_THAT(refusal("# nothing\n"), HasSubstr("no steps"));
  EXPECT_THAT(refusal("{steps: [read: a]},"), HasSubstr("one YAML document"));
  EXPECT_THAT([&] { read("\nkernels: {name: f, file: absent.cc}"); },
              testing::ThrowsMessage<gridloom::FileError>(
                  AllOf(HasSubstr("job.yaml:2"), HasSubstr("absent.cc"))));
}

TEST_F(JobFile, ExpandsAliasesWithinItsLimits) {
  EXPECT_EQ(read("steps: [&a {read: u}, *a]").steps(1).read(), "u");
  EXPECT_THAT(refusal("steps: &a [loop: {count: 1, body: *a}]"), HasSubstr("64 levels"));
  EXPECT_THAT(refusal("steps: " + std::string(10'000, '[')), HasSubstr("nested too deeply"));

  std::string doubling = "steps:\n- &s0 {read: u}\n";
  for (int i = 1; i <= 30; ++i) {
    doubling += fmt::format("- &s{0} {{loop: {{count: 1, body: [*s{1}, *s{1}]}}}}\n", i, i - 1);
  }
  EXPECT_THAT(refusal(doubling), HasSubstr("the limit of"));
  EXPECT_THAT([&] { read(std::string((1 << 20) + 1, '#')); },
              testing::ThrowsMessage<gridloom::FileError>(HasSubstr("limit of 1048576 bytes")));
}

}  // namespace
