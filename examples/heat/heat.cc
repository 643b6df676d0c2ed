// One explicit step of the heat equation. Outside the plate, the temperature is 0.
void heat(Near<float, 1, 1> u, float& next, float k) {
  next = u(0, 0) + k * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0));
}
