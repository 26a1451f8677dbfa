// A program with only the command that the build names, which ./run uses so that it need not
// compile the others.
#include "oracle/cli/commands/commands.hpp"
#include "oracle/cli/program.hpp"

int main(int argc, char** argv) {
  return scissorhands::run_program({scissorhands::SCISSORHANDS_ONE_COMMAND}, argc, argv);
}
