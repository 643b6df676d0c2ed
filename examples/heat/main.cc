#include <gridloom/client.h>

#include <iostream>

namespace gl = gridloom;

int main() try {
  const gl::Kernel heat(R"(
    void heat(Near<float, 1, 1> u, float& next, float k) {
      next = u(0, 0) + k * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0));
    })",
                        "heat");

  gl::Connection connection = gl::local(2);
  const gl::Array u = gl::zeros<float>({256, 256});
  gl::fill(u[gl::Slice{96, 160}, gl::Slice{96, 160}], 100);
  gl::repeat(1000, [&] { heat(u, u, 0.2); });
  std::cout << gl::sum(u > 50).item<long>() << " points are still hot\n";
  connection.close();
} catch (const gl::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
