# Conjugate gradients for Poisson's equation, on a square with sides of n.
parameters: {n: 2048, steps: 96}
kernels:
  - name: square
    source: void square(double x, Sum<double> total) { total.add(x * x); }
  - name: apply
    source: |
      void apply(Near<double, 1, 1> p, Out<double> ap, Sum<double> pap) {
        const double value = 4 * p(0, 0) - p(-1, 0) - p(1, 0) - p(0, -1) - p(0, 1);
        ap = value;
        pap.add(p(0, 0) * value);
      }
  - name: descend
    source: |
      void descend(double& x, double& r, double p, double ap, double rr, double pap, Sum<double> next) {
        x += rr / pap * p;
        r -= rr / pap * ap;
        next.add(r * r);
      }
  - name: redirect
    source: void redirect(double& p, double r, double next, double rr) { p = r + next / rr * p; }
steps:
  - call: {array: r, function: uniform, args: 1, shape: [$n, $n]}
  - call: {array: p, function: copy, args: r}
  - zeros: {array: x, shape: [$n, $n]}
  - zeros: {array: start}
  - launch: {kernel: square, args: [r, start]}
  - loop:
      count: $steps
      state: {array: rr, initial: start, next: next}
      body:
        - zeros: {array: ap, shape: [$n, $n]}
        - zeros: {array: pap}
        - zeros: {array: next}
        - launch: {kernel: apply, args: [p, ap, pap]}
        - launch: {kernel: descend, args: [x, r, p, ap, rr, pap, next]}
        - launch: {kernel: redirect, args: [p, r, next, rr]}
  - read: rr
