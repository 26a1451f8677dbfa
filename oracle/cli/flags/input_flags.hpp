// The flags that say which text a model is run on.
#pragma once

#include "oracle/cli/command.hpp"
#include "oracle/quality/corpus.hpp"

namespace scissorhands {

/// --text and --raw.
Options text_options();
/// Those, with --tokens, --context, and the limits on what is read.
Options input_options();
std::vector<Document> read_input(Invocation& call, const ModelFiles& files,
                                 const ModelConfig& config);
TextMode text_mode(const Invocation& call);

}  // namespace scissorhands
