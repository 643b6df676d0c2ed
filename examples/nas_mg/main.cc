// usage: nas_mg [CLASS [RANKS]]     CLASS is S, W, A, B or C; the defaults are A and 2
#include <cmath>
#include <iomanip>
#include <iostream>

#include "multigrid.h"

int main(int argc, char** argv) try {
  const auto found = nas_mg::classes.find(argc > 1 ? argv[1] : "A");
  if (found == nas_mg::classes.end()) throw std::invalid_argument("the class is S, W, A, B or C");
  const nas_mg::Problem& problem = found->second;

  gridloom::Connection connection = gridloom::local(argc > 2 ? std::stoi(argv[2]) : 2);
  const double norm = nas_mg::solve(problem, nas_mg::charges(problem));
  connection.close();

  const double error = std::abs(norm / problem.published_norm - 1);
  std::cout << "norm " << std::setprecision(17) << norm << ", off the published one by "
            << std::setprecision(1) << error << '\n';
  return error <= 1e-8 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
