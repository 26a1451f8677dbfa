// The faulty and the correct variants of the other policies' caches, of compressions and of
// selections. Each is the subject mutants.so#NAME.
#pragma once

#include "proptests/mutants/choices/compressor.hpp"
#include "proptests/mutants/choices/selector.hpp"
#include "proptests/mutants/entries.hpp"
#include "proptests/mutants/parts.hpp"

namespace scissorhands::toy::choices {

/// The policy says which of the three is used.
struct Parts {
  const char* policy = nullptr;  ///< null for a selection
  toy::Parts cache;
  Compressor compressor;
  Selector selector;
};

struct CorrectVariant {
  const char* name;
  const char* profile;
  void (*swap)(Parts&);
};

struct Fault {
  const char* name;
  const char* base;  ///< the correct variant that it is swapped into
  const char* description;
  void (*swap)(Parts&);
  /// Of a fault that has been seen in other people's code: the tokens of the smallest input known.
  Index smallest_input = 0;
};

/// Each family has a file.
std::vector<CorrectVariant> correct_caches();
std::vector<Fault> cache_faults();
std::vector<CorrectVariant> correct_compressions();
std::vector<Fault> compression_faults();
std::vector<CorrectVariant> correct_selections();
std::vector<Fault> selection_faults();

inline const std::vector<CorrectVariant>& correct_variants() {
  static const auto all =
      joined<CorrectVariant>({correct_caches(), correct_compressions(), correct_selections()});
  return all;
}

inline const std::vector<Fault>& faults() {
  static const auto all = joined<Fault>({cache_faults(), compression_faults(), selection_faults()});
  return all;
}

}  // namespace scissorhands::toy::choices
