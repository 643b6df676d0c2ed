#include "fixture.h"
#include "scratch.h"

namespace {

TEST(Published, ArraysOutliveTheirService) {
  const Scratch folder;
  {
    const auto first = gl::local(2, "cpu", folder.path());
    gl::publish("counts", gl::asarray(counting<int>(6), {2, 3}));
  }
  const auto second = gl::local(1, "cpu", folder.path());
  EXPECT_EQ(gl::attach("counts").to_vector<int>(), counting<int>(6));
  EXPECT_THAT(gl::published(), testing::ElementsAre(testing::FieldsAre(
                                   "counts", "int32", testing::ElementsAre(2, 3), 24)));
  gl::unpublish("counts");
  EXPECT_THROW(gl::attach("counts"), gl::InvalidRequest);
}

}  // namespace
