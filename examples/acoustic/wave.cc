// Sound in layered rock, on a grid whose axes are depth, y and x.

constexpr float spacing = 10;        // m
constexpr float time_step = 0.001f;  // s
constexpr float frequency = 18;      // Hz, at the peak of the source's spectrum

// Three layers of equal thickness, and a sponge of `border` points inside every face.
void model(Index<3> i, Out<float> courant_squared, Out<float> damping, int border) {
  const long layer = 3 * i[0] / i.extent(0);
  const float speed = layer == 0 ? 1500 : layer == 1 ? 2500 : 4000;  // m/s
  const float courant = speed * time_step / spacing;
  float sponge = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const long from_face = min(i[axis], i.extent(axis) - 1 - i[axis]);
    const float inside = float(max(border - from_face, 0)) / float(border);
    sponge += inside * inside;
  }
  courant_squared = courant * courant;
  damping = 7 * courant / float(border) * sponge;
}

// Second order in time and eighth in space. The next pressure replaces the old one.
void advance(Near<float, 4, 4, 4> p, float& old, float courant_squared, float damping) {
  auto ring = [&](int d) {
    return p(-d, 0, 0) + p(d, 0, 0) + p(0, -d, 0) + p(0, d, 0) + p(0, 0, -d) + p(0, 0, d);
  };
  const float laplacian = -205.0f / 24 * p(0, 0, 0) + 8.0f / 5 * ring(1) - 1.0f / 5 * ring(2) +
                          8.0f / 315 * ring(3) - 1.0f / 560 * ring(4);
  old = (2 * p(0, 0, 0) - (1 - damping) * old + courant_squared * laplacian) / (1 + damping);
}

// A Ricker wavelet that peaks after one period.
void emit(float& p, int64_t step) {
  const double phase = std::numbers::pi * (double(step) * time_step * frequency - 1);
  p += float((1 - 2 * phase * phase) * exp(-phase * phase));
}
