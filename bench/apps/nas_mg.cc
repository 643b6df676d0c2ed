// Solves a class of examples/nas_mg on the service of $GRIDLOOM_CONNECTION, and prints the norm,
// once for each line of input. A line that is not empty names a file for that run's trace.
#include <fmt/format.h>

#include <iostream>

#include "multigrid.h"

int main(int argc, char** argv) try {
  const nas_mg::Problem& problem = nas_mg::classes.at(argc > 1 ? argv[1] : "S");
  const gridloom::Connection connection = gridloom::connect();
  const gridloom::Array charges = nas_mg::charges(problem);
  for (std::string trace; std::getline(std::cin, trace);) {
    if (!trace.empty()) gridloom::trace(trace);
    const double norm = nas_mg::solve(problem, charges);
    if (!trace.empty()) gridloom::trace();
    std::cout << fmt::format("{}\n", norm) << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
