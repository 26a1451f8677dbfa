// Finds the command, runs it, and turns each kind of error into one message and its exit code.
#pragma once

#include <initializer_list>

namespace scissorhands {

struct Command;

/// The whole of `main`, for a program that has these commands.
int run_program(std::initializer_list<Command (*)()> commands, int argc, char** argv);

}  // namespace scissorhands
